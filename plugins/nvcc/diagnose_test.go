package nvcc

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/gcc"
)

func TestDiagnoseReadsEveryProgramInOrder(t *testing.T) {
	const warning = `e.cu(2): warning #177-D: variable "unused" was declared but never referenced
  void k(){ int unused; }
                ^

Remark: The warnings can be suppressed with "-diag-suppress <warning-number>"

`
	output := warning + warning + "\x1b[01m\x1b[0m\x1b[01me.h(2)\x1b[0m: \x1b[01;31merror\x1b[0m" + `: static assertion failed with "no"
   static_assert(sizeof(T)==1, "no");
   ^
          detected during:
            instantiation of "void h<T>() [with T=int]" at line 4
            instantiation of "void f<T>() [with T=int]" at line 2 of my dir/e.cu

1 error detected in the compilation of "e.cu".
ptxas info    : Used 6 registers
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
e.cu:9:3: warning: unused variable 'x' [-Wunused-variable]
ptxas /tmp/p.ptx, line 21; error   : Not a name of any known instruction: 'bogus'
ptxas fatal   : Ptx assembly aborted due to errors
nvlink error   : Multiple definition of '_Z1kPi' in 'k2.o', first defined in 'k.o'
nvlink fatal   : merge_elf failed
nvcc error   : 'cicc' died due to signal 9 (Kill signal)
`
	at := func(file string, line int) driver.Location { return driver.Location{File: file, Line: line} }
	want := []driver.Diagnostic{
		{
			Severity: driver.Warning, Location: at("e.cu", 2), Code: "#177-D",
			Message: `variable "unused" was declared but never referenced`,
			Excerpt: []string{"  void k(){ int unused; }", "                ^"},
		},
		{
			Severity: driver.Error, Location: at("e.h", 2), Message: `static assertion failed with "no"`,
			Excerpt: []string{`   static_assert(sizeof(T)==1, "no");`, "   ^"},
			Chain:   []driver.Location{at("e.h", 4), at("my dir/e.cu", 2)},
		},
		{
			Severity: driver.Warning, Location: driver.Location{File: "e.cu", Line: 9, Column: 3},
			Code: "-Wunused-variable", Message: "unused variable 'x'",
		},
		{Severity: driver.Error, Location: at("/tmp/p.ptx", 21), Message: "ptxas: Not a name of any known instruction: 'bogus'"},
		{Severity: driver.Error, Message: "nvlink: Multiple definition of '_Z1kPi' in 'k2.o', first defined in 'k.o'"},
		{Severity: driver.Crash, Message: "nvcc: 'cicc' died due to signal 9 (Kill signal)"},
	}
	got, err := New(gcc.New()).Diagnose(t.Context(), driver.DiagnoseRequest{Output: []byte(output)})
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(driver.Diagnostic{}, "Fact")); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
