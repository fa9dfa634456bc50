package intercept

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// In these, ^ is where `saggar cc` belongs, and ~ where `saggar intercept` does.
var caughtLines = []string{
	`^gcc -c a.c`, `^/opt/x/bin/x86_64-linux-gnu-g++-12 -c 'a b.c'`, `^"$HOME/cuda/bin/nvcc" -c k.cu`, `^${CXX:-g++} a.cpp`,
	`cd sub && A=1 ^cc -c a.c >log 2>&1`, "x=é;\\\n^clang -c \\\n a.c", `for f in *.c; do ^cc -c $f & done`, `(^ccache gcc -c a.c)`,
	`env A=1 ^gcc a.c`, `ls | xargs -n 1 -I {} ^gcc -c {}`, `/bin/bash ../libtool --tag=CC --mode=compile ^gcc -c a.c`,
	`~./build.sh`, `~sh -c 'gcc a.c'`,
	`echo gcc -c a.c`, `which gcc`, `command -v gcc`, `x=$(gcc -dumpversion)`, "x=`cc -v`", `env CC=/usr/bin/gcc make`, `env -i gcc a.c`,
	`env -u cc make`, `xargs rm gcc`, `/bin/bash ../libtool --mode=link gcc -o a a.o`, `gcc-ar q a.a`, "cat <<END\ngcc a.c\nEND", `# gcc a.c`,
}

func TestRewriteOnlyPutsSaggarBeforeCompilers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		marked := strings.Join(rapid.SliceOfN(rapid.SampledFrom(caughtLines), 1, 5).Draw(t, "lines"), "\n")
		code := strings.NewReplacer("^", "", "~", "").Replace(marked)
		want := strings.NewReplacer("^", "'/a b/saggar' cc ", "~", "'/a b/saggar' intercept ").Replace(marked)
		if got := rewrite("/a b/saggar", "sh", code, nil); got != want {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestCodeInWhichANameMayBeNoProgramStays(t *testing.T) {
	for _, code := range []string{"gcc() { :; }; gcc a.c", ". ./tools.sh; gcc a.c", "alias gcc=true; gcc a.c", "gcc 'a.c", "cc a.c",
		"CC=own; $CC a.c", "ulimit -v 400000; gcc a.c", "trap '' TERM; ./a.sh"} {
		if got := rewrite("saggar", "sh", code, []string{"BASH_FUNC_cc%%=() { :; }"}); got != code {
			t.Errorf("%s became %s", code, got)
		}
	}
}
