package ninjalog

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// folder is the logs of the current folder, over a graph in which a.o and b.o
// are made by steps that use the deps log.
type folder struct {
	*Journal
	t        rapid.TB
	warnings []string
}

func open(t rapid.TB, readOnly bool) *folder {
	g := graph.New()
	for _, output := range []string{"a.o", "b.o"} {
		spec := graph.Spec{Traits: graph.Traits{Deps: graph.GCCDeps, Dyndep: graph.NoFile}, Outputs: []graph.FileID{g.Intern(output)}}
		_, err := g.AddStep(spec)
		check(t, err)
	}
	f := &folder{t: t}
	f.Journal = Open(g, Options{ReadOnly: readOnly, Warn: func(message string) { f.warnings = append(f.warnings, message) }})
	return f
}

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *folder) record(output string, modTime int64, inputs ...string) {
	deps := Deps{ModTime: modTime}
	for _, input := range inputs {
		deps.Inputs = append(deps.Inputs, f.graph.Intern(input))
	}
	check(f.t, f.RecordDeps(f.graph.Intern(output), deps))
	check(f.t, f.RecordCommand([]string{output}, Entry{Start: 1, End: 2, ModTime: modTime, CommandHash: 0xabc}))
}

// describe is all that the logs say about an output.
func (f *folder) describe(output string) string {
	file := f.graph.Intern(output)
	text := "no entry"
	if entry := f.Entry(file); entry != nil {
		text = fmt.Sprintf("%d %x", entry.ModTime, entry.CommandHash)
	}
	if deps, ok := f.Deps(file); ok {
		return fmt.Sprint(text, ", ", deps.ModTime, " ", f.graph.Paths(deps.Inputs))
	}
	return text + ", no deps"
}

func expect(t *testing.T, output, want string) {
	t.Helper()
	if got := open(t, true).describe(output); got != want {
		t.Errorf("%s: got %q, want %q", output, got, want)
	}
}

func read(t rapid.TB, path string) string {
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func write(t rapid.TB, path, content string) { check(t, os.WriteFile(path, []byte(content), 0o666)) }

func inFolder(t *testing.T) *folder {
	t.Chdir(t.TempDir())
	f := open(t, false)
	t.Cleanup(f.Close)
	return f
}

const (
	sampleCommands = "# ninja log v7\n1\t2\t4294967298\ta.o\tabc\n"
	sampleDeps     = "# ninjadeps\n\x04\x00\x00\x00" +
		"\x08\x00\x00\x00a.o\x00\xff\xff\xff\xff" +
		"\x08\x00\x00\x00ab.h\xfe\xff\xff\xff" +
		"\x10\x00\x00\x80\x00\x00\x00\x00\x02\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00"
)

func TestFormats(t *testing.T) {
	inFolder(t).record("a.o", 1<<32+2, "ab.h")
	for path, want := range map[string]string{commandsName: sampleCommands, depsName: sampleDeps} {
		if got := read(t, path); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	expect(t, "a.o", "4294967298 abc, 4294967298 [ab.h]")
}

func TestOtherVersionsStartOver(t *testing.T) {
	for _, c := range []struct{ path, content, warning string }{
		{commandsName, "# ninja log v6\n1\t2\t3\ta.o\tabc\n", "build log version is too old; starting over"},
		{commandsName, "# ninja log v8\n", "build log version is too new; starting over"},
		{depsName, "# ninjadeps\n\x03\x00\x00\x00", "bad deps log signature or version; starting over"},
	} {
		t.Chdir(t.TempDir())
		write(t, c.path, c.content)
		expect(t, "a.o", "no entry, no deps")
		if read(t, c.path) != c.content {
			t.Errorf("a read-only journal changed %s", c.path)
		}
		f := open(t, false)
		if !slices.Equal(f.warnings, []string{c.warning}) {
			t.Errorf("warnings are %q, want %q", f.warnings, c.warning)
		}
		f.record("a.o", 5)
		f.Close()
		expect(t, "a.o", "5 abc, 5 []")
	}
}

func TestRecordsAfterATornEndCount(t *testing.T) {
	t.Chdir(t.TempDir())
	for cut := range len(sampleDeps) {
		write(t, commandsName, sampleCommands[:min(cut, len(sampleCommands))])
		write(t, depsName, sampleDeps[:cut])
		f := open(t, false)
		f.record("b.o", 7, "c.h", "ab.h")
		f.Close()
		expect(t, "b.o", "7 abc, 7 [c.h ab.h]")
		if warnings := open(t, true).warnings; len(warnings) > 0 {
			t.Errorf("cut at %d: still %q", cut, warnings)
		}
	}
}

// Damage shows only at the next record's start, so it may have begun in this one.
func TestRecordBeforeDamageIsOutOfDate(t *testing.T) {
	t.Chdir(t.TempDir())
	const next = "\x08\x00\x00\x00b.o\x00\xfd\xff\xff\xff"
	for rest, trusted := range map[string]bool{
		"\x00\x00\x00\x00":        false,
		"\x9d\x41\xe7\x35":        false,
		next[:2]:                  true,
		next[:9]:                  true,
		next + "\x00\x00\x00\x00": true,
	} {
		write(t, depsName, sampleDeps+rest)
		for _, readOnly := range []bool{true, false, true} {
			f := open(t, readOnly)
			if deps, ok := f.Deps(f.graph.Intern("a.o")); !ok || (deps.ModTime > Missing) != trusted {
				t.Errorf("before %q: got %v, %v", rest, deps, ok)
			}
		}
	}
}

func TestCompaction(t *testing.T) {
	f := inFolder(t)
	write(t, "left", "")
	f.record("left", 1, "old.h")
	f.record("gone", 1, "old.h")
	for i := range int64(depsWorthCompacting) {
		f.record("a.o", i, "a.h")
	}
	f.Close()
	f = open(t, false)
	f.record("b.o", 3, "b.h", "a.h")
	f.Close()
	if lines := strings.Count(read(t, commandsName), "\n"); lines != 4 {
		t.Errorf("the log has %d lines, want 4", lines)
	}
	if strings.Contains(read(t, depsName), "old.h") {
		t.Error("a dead path is still in the deps log")
	}
	expect(t, "a.o", "999 abc, 999 [a.h]")
	expect(t, "b.o", "3 abc, 3 [b.h a.h]")
	expect(t, "left", "1 abc, no deps")
	expect(t, "gone", "no entry, no deps")
}

func TestRestat(t *testing.T) {
	f := inFolder(t)
	f.record("a.o", 1)
	f.record("b.o", 1)
	f.Close()
	write(t, "a.o", "")
	modTime, err := ModTime("a.o")
	check(t, err)
	check(t, Restat("", []string{"a.o"}, Options{}))
	expect(t, "a.o", fmt.Sprint(modTime, " abc, 1 []"))
	expect(t, "b.o", "1 abc, 1 []")
	check(t, Restat("", nil, Options{}))
	expect(t, "b.o", "0 abc, 1 []")
}

func TestOversizedDepsSupersede(t *testing.T) {
	f := inFolder(t)
	f.record("a.o", 5, "a.h")
	f.record("a.o", 5, slices.Repeat([]string{"a.h"}, maxRecordSize/4)...)
	f = open(t, true)
	if deps, ok := f.Deps(f.graph.Intern("a.o")); !ok || deps.ModTime >= Missing || len(f.warnings) > 0 {
		t.Errorf("got %v, %v, with warnings %q", deps, ok, f.warnings)
	}
}

// A log that keeps an earlier run as the last would make a reverted command look
// up to date.
func TestUnwritableLogIsRemoved(t *testing.T) {
	f := inFolder(t)
	f.record("a.o", 1, "a.h")
	check(t, f.commands.file.out.Close())
	check(t, f.deps.file.out.Close())
	f.record("a.o", 2, "b.h")
	f.record("b.o", 2)
	expect(t, "a.o", "no entry, no deps")
	if len(f.warnings) != 2 {
		t.Errorf("warnings are %q, want one for each log", f.warnings)
	}
}

// Journals take turns on one folder, as a build does with one that its step starts.
func TestInterleavedWriters(t *testing.T) {
	t.Chdir(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		_, _ = os.Remove(commandsName), os.Remove(depsName)
		writers := []*folder{open(t, false), open(t, false)}
		want := map[string]string{}
		for i := range int64(rapid.IntRange(1, 12).Draw(t, "records")) {
			output := rapid.SampledFrom([]string{"a.o", "b.o"}).Draw(t, "output")
			inputs := rapid.SliceOfN(rapid.StringMatching(`[a-c é]{1,4}`), 0, 4).Draw(t, "inputs")
			writer := writers[rapid.IntRange(0, 1).Draw(t, "writer")]
			writer.record(output, i, inputs...)
			writer.Close()
			want[output] = fmt.Sprint(i, " abc, ", i, " ", inputs)
			if rapid.Bool().Draw(t, "recompact") {
				check(t, open(t, false).Recompact())
			}
		}
		reader := open(t, true)
		for output := range want {
			if got := reader.describe(output); got != want[output] || len(reader.warnings) > 0 {
				t.Fatalf("%s: got %q and %q, want %q", output, got, reader.warnings, want[output])
			}
		}
	})
}

// fuzzLog checks that whatever a log holds, the next record can be read back.
func fuzzLog(f *testing.F, path, sample string) {
	f.Add(sample)
	f.Add(sample + sample)
	f.Add(strings.ReplaceAll(sample, "\x01", "\x7f"))
	f.Fuzz(func(t *testing.T, content string) {
		t.Chdir(t.TempDir())
		write(t, path, content)
		folder := open(t, false)
		for _, output := range folder.DepsOutputs() {
			folder.describe(folder.graph.Path(output))
		}
		folder.record("a.o", 7, "new.h", "ab.h")
		folder.Close()
		expect(t, "a.o", "7 abc, 7 [new.h ab.h]")
	})
}

func FuzzCommands(f *testing.F) { fuzzLog(f, commandsName, sampleCommands) }
func FuzzDeps(f *testing.F)     { fuzzLog(f, depsName, sampleDeps) }
