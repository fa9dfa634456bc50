package getopt

import (
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	long := []Long{{Name: "verbose"}, {Name: "version"}, {Name: "status", HasValue: true}}
	for line, want := range map[string]string{
		"-nv a":             "n= v= | a",
		"-nj4 -j 5":         "n= j=4 j=5 |",
		"a -v - b":          "v= | a - b",
		"-j -v":             "j=-v |",
		"a -- -v --":        "| a -v --",
		"--verb --version":  "verbose= version= |",
		"--status=a=b":      "status=a=b |",
		"--status= --sta x": "status= status=x |",
		"-nx":               "n= invalid option -- 'x'",
		"-:":                "invalid option -- ':'",
		"-j":                "option requires an argument -- 'j'",
		"--nope=1":          "unrecognized option '--nope=1'",
		"--ver":             "option '--ver' is ambiguous; possibilities: '--verbose' '--version'",
		"--verbose=1":       "option '--verbose' doesn't allow an argument",
		"--stat":            "option '--status' requires an argument",
	} {
		p := New(strings.Fields(line), "j:nv", long...)
		var got []string
		for option, ok := p.Next(); ok; option, ok = p.Next() {
			got = append(got, option.Name+"="+option.Value)
		}
		if p.Err() != nil {
			got = append(got, p.Err().Error())
		} else {
			got = append(append(got, "|"), p.Operands()...)
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestUnread(t *testing.T) {
	p := New([]string{"-t", "clean", "-g", "a"}, "t:")
	p.Next()
	if got := p.Unread(); !slices.Equal(got, []string{"-g", "a"}) {
		t.Errorf("got %q", got)
	}
}
