package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// headerNotes returns what the latest build's steps say of precompiled headers.
func headerNotes(ts *testscript.TestScript) (notes, printed []string) {
	ts.Check(ts.Exec("saggar", "show", "--json"))
	notes, printed, err := readHeaderNotes(ts.ReadFile("stdout"))
	ts.Check(err)
	return notes, printed
}

// readHeaderNotes takes those from the JSON of a build, for the steps that ran.
func readHeaderNotes(shown string) (notes, printed []string, err error) {
	var build struct {
		Steps []struct {
			Header string `json:"precompiled_header"`
			Result string
			Output string
		}
	}
	err = json.Unmarshal([]byte(shown), &build)
	for _, step := range build.Steps {
		if step.Result != "cached" {
			notes, printed = append(notes, step.Header), append(printed, step.Output)
		}
	}
	return notes, printed, err
}

// headers MADE USED checks how many steps of the latest build made a precompiled
// header, and how many more used one. Each is a regular expression.
func headers(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) != 2 {
		ts.Fatalf("usage: headers MADE USED")
	}
	notes, _ := headerNotes(ts)
	all := "\n" + strings.Join(notes, "\n")
	got := fmt.Sprint(strings.Count(all, "\nmade: "), strings.Count(all, "\nused: "))
	if !regexp.MustCompile("^(" + args[0] + ") (" + args[1] + ")$").MatchString(got) {
		ts.Fatalf("headers made and used are %s, want %v:%s", got, args, all)
	}
}

// asPlain NOTE SOURCE FLAG… compiles with $CXX and $CXXFLAGS, by itself and through Saggar.
// It requires the same exit code, messages, depfile and object, and that NOTE
// matches what the step says of its header. With !, the compile must fail.
func asPlain(ts *testscript.TestScript, fails bool, args []string) {
	if len(args) < 2 {
		ts.Fatalf("usage: as-plain NOTE SOURCE FLAG...")
	}
	list := "-MMD "
	if strings.Contains(strings.Join(args[2:], " "), "-MD") {
		list = ""
	}
	command := fmt.Sprintf("%s %s%s -MF a.d -c '%s' -o a.o", ts.Getenv("CXX")+" "+ts.Getenv("CXXFLAGS"), list, strings.Join(args[2:], " "), args[1])
	run := func(program string, args ...string) (failed bool, wrote [2]string) {
		for _, name := range []string{"a.o", "a.d"} {
			_ = os.Remove(ts.MkAbs(name))
		}
		err := ts.Exec(program, args...)
		if !errors.As(err, new(*exec.ExitError)) {
			ts.Check(err)
		}
		object, _ := os.ReadFile(ts.MkAbs("a.o"))
		depfile, _ := os.ReadFile(ts.MkAbs("a.d"))
		return err != nil, [2]string{string(object), string(depfile)}
	}
	failedPlainly, want := run("sh", "-c", command)
	wantPrinted := ts.ReadFile("stderr")
	ts.Check(os.WriteFile(ts.MkAbs("build.ninja"), []byte("rule cxx\n  command = "+command+"\n  depfile = a.d\nbuild a.o: cxx "+
		strings.ReplaceAll(args[1], " ", "$ ")+"\n"), 0o644))
	failed, got := run("ninja")
	notes, printed := headerNotes(ts)
	switch {
	case failed != fails || failedPlainly != fails:
		ts.Fatalf("failed plainly: %v; through Saggar: %v", failedPlainly, failed)
	case len(notes) != 1 || !regexp.MustCompile(args[0]).MatchString(notes[0]):
		ts.Fatalf("of its header the step says %q, want %s", notes, args[0])
	case printed[0] != wantPrinted:
		ts.Fatalf("it printed\n%s\nwant\n%s", printed[0], wantPrinted)
	case !fails && got[1] != want[1]:
		ts.Fatalf("the depfile is\n%s\nwant\n%s", got[1], want[1])
	case got[0] != want[0]:
		ts.Fatalf("the object differs from a plain compile's")
	}
}
