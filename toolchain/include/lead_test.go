package include

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestLead(t *testing.T) {
	// Each text has | where its lead ends.
	for text, includes := range map[string]string{
		"|int a;\n#include <late.h>\n": "",
		"|#include NAME\n":             "",
		"// c\n#include <a.h>\n|#define N 1\nint a;\n#include <late.h>\n":       "<a.h>",
		"\xef\xbb\xbf# include \\\r\n \"a b.h\" // \\\r\n c\r\n|int a;":         `"a b.h"`,
		"/* #include <no.h>\n*/ #include <a.h> /* x\ny */\n|/*/ */ int a;\n":    "<a.h>",
		"#define S \"/*\\\"\"\n#include <a.h>\n|int a; /* */":                   "<a.h>",
		"#if A\n#include <a.h>\nint a;\n#else\n#include <b.h>\n#endif\n|int b;": "<a.h> <b.h>",
		"#include <a.h>\n|#if A\n#include <unclosed.h>\n":                       "<a.h>",
	} {
		want, rest, _ := strings.Cut(text, "|")
		lead := ReadLead([]byte(want + rest))
		if lead.Size != len(want) || lead.Lines != strings.Count(want, "\n") || strings.Join(lead.Includes, " ") != includes {
			t.Errorf("ReadLead(%q) = %+v, want the includes %s", text, lead, includes)
		}
	}
	if !ReadLead([]byte("#line 7\n#include <a.h>\n")).Renumbers {
		t.Error("#line went unnoticed")
	}
}

func TestLeadIgnoresWhatFollowsCode(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{
		"#include <a.h>\n", "#if A\n", "#endif\n", "/*", "*/", "//", "\\\n", "\n", "\"", "'", "x", "#", "/", "\r\n",
	}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "text"), "") + "\n"
		lead := ReadLead([]byte(text))
		if lead.Size == len(text) {
			return
		}
		edited := ReadLead([]byte(text[:lead.Size] + "int a;\n" + strings.Join(pieces.Draw(t, "edit"), "")))
		if edited.Size != lead.Size || !slices.Equal(edited.Includes, lead.Includes) {
			t.Fatalf("the lead was %+v, and after an edit below it is %+v", lead, edited)
		}
	})
}
