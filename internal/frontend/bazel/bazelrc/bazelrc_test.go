package bazelrc

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// read gives the options of a .bazelrc. Other files come as name and text.
func read(t *testing.T, text string, configs []string, others ...string) (Options, error) {
	t.Helper()
	root := t.TempDir()
	for pair := range slices.Chunk(append(others, ".bazelrc", text), 2) {
		if err := os.WriteFile(filepath.Join(root, pair[0]), []byte(pair[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return Read(root, []string{filepath.Join(root, ".bazelrc")}, configs)
}

func TestOrderOfOptions(t *testing.T) {
	text := strings.ReplaceAll(`build --copt=3 --config=a --copt 7
build:a --copt=5 --config=b
common:a --copt=4
build:b --copt=6 # --copt=no
import %workspace%/more
build --enable_platform_specific_config --copt=\
10
build:SYSTEM --copt=9
build:elsewhere --copt=no --crosstool_top=//other
build:asked --copt=11
test --copt=no
common --copt=2
always --copt=1
`, "SYSTEM", strings.Replace(runtime.GOOS, "darwin", "macos", 1))
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r")} {
		options, err := read(t, saved, []string{"asked"}, "more", "try-import absent\nbuild --copt=8")
		if got := strings.Join(options.Values("copt"), " "); err != nil || got != "1 2 3 4 5 6 7 8 9 10 11" {
			t.Errorf("got %q and %v for %q", got, err, saved)
		}
	}
}

func TestQuotedWordsAreReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOf(rapid.StringOfN(rapid.RuneFrom([]rune(`a é#'"\`+"\t")), 1, 6, -1)).Draw(t, "words")
		var text string
		for _, word := range words {
			quote := rapid.SampledFrom([]string{`'`, `"`}).Draw(t, "quote")
			text += quote + strings.NewReplacer(`\`, `\\`, quote, `\`+quote).Replace(word) + quote + " "
		}
		if got := split(text + "#comment"); !slices.Equal(got, words) {
			t.Fatalf("%s gives %q", text, got)
		}
	})
}

func TestOptionsThatChangeNothingPass(t *testing.T) {
	options, err := read(t, `startup --host_jvm_args=-Xmx1g
common --enable_bzlmod --announce_rc --color yes --incompatible_disallow_empty_glob
build -j 8 -k -c dbg --remote_cache=grpc://cache --test_arg --copt=no --test_tag_filters -slow --nostamp
build --java_runtime_version=17 --javacopt -Xlint --spawn_strategy=local --experimental_ui_max_stdouterr_bytes=-1
build --collect_code_coverage --nocollect_code_coverage --platforms=@platforms//host --@rules_python//x:y=1 --copt=yes
`, nil)
	if mode, _ := options.Last("compilation_mode"); err != nil || mode.Value != "dbg" || !slices.Equal(options.Values("copt"), []string{"yes"}) {
		t.Errorf("got %v and %v", options, err)
	}
}

func TestFaultsHaveAPlace(t *testing.T) {
	for line, want := range map[string]string{
		"build --crosstool_top=//tools:cc":                   "--crosstool_top is not supported",
		"build --platforms //arm":                            "--platforms is not supported",
		"common --invented_next_year":                        "--invented_next_year is not supported",
		"build --noincompatible_remove_legacy_whole_archive": "--incompatible_remove_legacy_whole_archive is not supported",
		"build --@rules_cuda//cuda:compiler=clang":           "--@rules_cuda//cuda:compiler is not supported",
		"build -c fast":                                      "--compilation_mode takes one of",
		"build --copt":                                       "--copt needs a value",
		"build --define=x":                                   "--define takes NAME=VALUE",
		"build --action_env=a;b=c":                           "--action_env takes NAME",
		"build //target":                                     `"//target" is not an option`,
		"build --config=absent":                              "--config=absent: no rc file",
		"build:a --config=a\nbuild --config=a":               "--config=a names itself",
		"import absent":                                      "cannot read absent",
		"try-import .bazelrc":                                ".bazelrc imports itself",
	} {
		if _, err := read(t, "# first\n"+line, nil); err == nil || !strings.HasPrefix(err.Error(), ".bazelrc:2: "+want) {
			t.Errorf("%s: got %v", line, err)
		}
	}
	text := "build --config=a\n"
	for name := "a"; len(name) < 40; name += "a" {
		text += "build:" + name + strings.Repeat(" --config="+name+"a", 2) + "\n"
	}
	if _, err := read(t, text+"build:"+strings.Repeat("a", 40)+" -k", nil); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("configs that double give %v", err)
	}
}
