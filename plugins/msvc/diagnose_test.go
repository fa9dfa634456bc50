package msvc_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/msvc"
)

func TestDiagnose(t *testing.T) {
	type (
		found = []driver.Diagnostic
		at    = driver.Location
	)
	for output, want := range map[string]found{
		"a.cpp\r\nNote: including file: C:\\a.h\r\n" +
			`C:\Program Files (x86)\a.h(12,5): error C2065: 'x': undeclared identifier` + "\r\n    x = 1;\r\n    ^\r\n" +
			`a.h(3): note: see declaration of 'y'` + "\r\n" +
			`a.cpp(7): note: see reference to function template instantiation 'void f<int>(T)' being compiled`: {{
			Severity: driver.Error, Location: at{File: `C:\Program Files (x86)\a.h`, Line: 12, Column: 5}, Code: "C2065",
			Message: "'x': undeclared identifier", Excerpt: []string{"    x = 1;", "    ^"}, Chain: []at{{File: "a.cpp", Line: 7}},
		}},
		"a.c(1) : 错误 C1083: 无法打开包括文件\na.c(2): avertissement C4101\u00a0: variable\na.c(3): error C4996: old": {
			{Severity: driver.Error, Location: at{File: "a.c", Line: 1}, Code: "C1083", Message: "无法打开包括文件"},
			{Severity: driver.Warning, Location: at{File: "a.c", Line: 2}, Code: "C4101", Message: "variable"},
			{Severity: driver.Error, Location: at{File: "a.c", Line: 3}, Code: "C4996", Message: "old"},
		},
		"cl : Befehlszeile warning D9002 : Unbekannte Option\ncl : Command line error D8021 : invalid numeric argument": {
			{Severity: driver.Warning, Code: "D9002", Message: "Unbekannte Option"},
			{Severity: driver.Error, Code: "D8021", Message: "invalid numeric argument"},
		},
		"LINK : warning LNK4044: unrecognized option '/lpthread'; ignored\n   Creating library a.lib and object a.exp\n" +
			"a.obj : error LNK2001: unresolved external symbol f\na.dll : fatal error LNK1120: 1 unresolved externals\n" +
			"LINK : fatal error LNK1000: Internal error during CImplib::EmitThunk": {
			{Severity: driver.Warning, Code: "LNK4044", Message: "unrecognized option '/lpthread'; ignored"},
			{Severity: driver.Error, Location: at{File: "a.obj"}, Code: "LNK2001", Message: "unresolved external symbol f"},
			{Severity: driver.Crash, Code: "LNK1000", Message: "Internal error during CImplib::EmitThunk"},
		},
		"In file included from a.cpp:1:\nIn file included from ./b.h:2:\n./c.h(3,4): error: unused: see C4101: x [-Werror,-Wunused]\n" +
			"In file included from a.cpp:9:\n./d.h(5,6): note: in instantiation of function template specialization 'f<int>' requested here\n" +
			"a.cpp(8,1): warning: other\n1 error generated.": {
			{
				Severity: driver.Error, Location: at{File: "./c.h", Line: 3, Column: 4}, Code: "-Wunused", Message: "unused: see C4101: x",
				Chain: []at{{File: "./d.h", Line: 5, Column: 6}, {File: "./b.h", Line: 2}, {File: "a.cpp", Line: 1}},
			},
			{Severity: driver.Warning, Location: at{File: "a.cpp", Line: 8, Column: 1}, Message: "other"},
		},
		"lld-link: error: undefined symbol: f\n>>> referenced by a.obj:(g)\n": {
			{Severity: driver.Error, Location: at{File: "a.obj"}, Message: "undefined symbol: f"},
		},
	} {
		got, err := msvc.New().Diagnose(t.Context(), driver.DiagnoseRequest{Output: []byte(output)})
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(driver.Diagnostic{}, "Fact")); err != nil || diff != "" {
			t.Errorf("%s\n%v\n%s", output, err, diff)
		}
	}
}
