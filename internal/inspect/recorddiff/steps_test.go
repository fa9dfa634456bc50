package recorddiff

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/store/record"
)

func file(path string, content byte) files.Entry {
	return files.Entry{Probe: files.Probe{Path: path, Query: files.Content}, Kind: files.File, Digest: digest.Digest{5: content}}
}

func compile(dir, scratch string) *record.Step {
	return &record.Step{
		Dir: dir, Scratch: scratch,
		Commands: []record.Command{{Args: strings.Fields("cc -O1 -Ia -Ib -I" + dir + "/c -MF " + scratch + "/d -c a.c")}},
		Env:      []string{"PWD=" + dir, "TMPDIR=" + scratch, "LANG=C", "CPATH=/x"},
		Tools:    []record.Tool{{Path: "/cc", Version: "12", Files: []files.Entry{file("/cc1", 1)}}},
		Inputs:   []files.Entry{file(dir+"/a.c", 1), {Probe: files.Probe{Path: dir + "/a/x.h"}}, file(dir+"/b/x.h", 1)},
	}
}

func TestSteps(t *testing.T) {
	type step = *record.Step
	for name, c := range map[string]struct {
		edit func(before, after step)
		want string
	}{
		"nothing that counts": {func(_, s step) { s.Env[2] = "LANG=de" }, ""},
		"flag":                {func(_, s step) { s.Commands[0].Args[1] = "-O2" }, "flags  [-O1] [-O2]"},
		"order of flags":      {func(_, s step) { slices.Reverse(s.Commands[0].Args[2:4]) }, "flags  [-Ia -Ib] [-Ib -Ia]"},
		"response file":       {func(_, s step) { s.Prepared = []driver.File{{Content: []byte("-g\n")}} }, "flags  [] [-g]"},
		"variables":           {func(_, s step) { s.Env[3] = "EMPTY=" }, "variable CPATH [/x] []; variable EMPTY [] []"},
		"sub-program": {
			func(_, s step) { s.Tools[0].Digest[5], s.Tools[0].Files[0] = 2, file("/cc1", 2) },
			"tool /cc [12 (000000000000)] [12 (000000000002)]; input /cc1 [file 000000000001] [file 000000000002]",
		},
		"shadowing header": {
			func(_, s step) { s.Inputs = []files.Entry{file("/p/a.c", 1), file("/p/a/x.h", 2)} },
			"input /p/a/x.h [absent] [file 000000000002]; input /p/b/x.h [file 000000000001] []",
		},
		"failed early": {func(_, s step) { s.Result, s.Inputs = record.Failed, s.Inputs[:1] }, ""},
		"folder":       {func(_, s step) { *s = *compile("/q", "/t2") }, "folder  [/p] [/q]"},
		"relocated": {func(before, s step) {
			*s = *compile("/q", "/t2")
			before.Roots, s.Roots = []driver.Root{{Path: "/p", Name: "/src"}}, []driver.Root{{Path: "/q", Name: "/src"}}
		}, ""},
		"one relocated": {func(_, s step) { s.Roots = []driver.Root{{Path: "/p", Name: "/src"}} }, ""},
		"one source, built in two folders": {
			func(before, s step) {
				*s = *compile("/q", "/t2")
				s.Inputs = before.Inputs
			}, "folder  [/p] [/q]",
		},
		"equal keys": {func(before, s step) { before.Key[0], s.Key[0], s.Env[3] = 1, 1, "PASSED=1" }, ""},
		"opaque": {
			func(before, s step) { s.Opaque, before.Command, s.Command = "why", "gen a > b", "gen -v a > b" },
			"flags  [] [-v]",
		},
	} {
		before, after := compile("/p", "/t1"), compile("/p", "/t2")
		c.edit(before, after)
		var got []string
		for _, d := range Steps(before, after) {
			got = append(got, fmt.Sprintf("%s %s %v %v", d.Subject, d.Name, d.Before, d.After))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
