//go:build linux

package nvcc_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/plugins/nvcc"
	"github.com/saggar-build/saggar/toolchain"
)

// anyCL takes any program called cl for Microsoft's. Linux's nvcc cannot run
// one, so this checks only what the driver plans and makes of cl's line markers.
type anyCL struct{ driver.Driver }

func (anyCL) Describe(context.Context) (driver.Info, error) {
	return driver.Info{Name: "msvc", Programs: []string{"cl"}}, nil
}

func (anyCL) Identify(_ context.Context, req driver.IdentifyRequest) (driver.Tool, error) {
	return driver.Tool{Driver: "msvc", Path: req.Path, Family: "cl", Version: "19.38.33130"}, nil
}

func TestWithCLStepsAreTrackedButNotCached(t *testing.T) {
	dir, scratch := t.TempDir(), t.TempDir()
	cl := write(t, filepath.Join(dir, "cl"), "#!/bin/sh\nexit 1\n")
	env := toolchain.Setenv(os.Environ(), "NVCC_CCBIN="+cl)
	d := nvcc.New(anyCL{})
	tool, err := d.Identify(t.Context(), driver.IdentifyRequest{Path: testtool.Need(t, "nvcc"), Env: env})
	must(t, err)
	if tool.Wrapper == "" {
		t.Error("the steps would lose the environment that Visual Studio's batch files need")
	}

	args := commands{tool.Path}.of("-Xcompiler /MD -Xcompiler /wd4819 --use-local-env -c k.cu -o k.obj")
	command := driver.Command{Args: args, Dir: dir, Env: env}
	plan, err := d.Analyze(t.Context(), driver.AnalyzeRequest{Tool: tool, Command: command, Roots: []driver.Root{{Path: dir, Name: "/r"}}})
	must(t, err)
	if plan.Opaque != "" || plan.Uncacheable == "" || plan.Relocated || strings.Count(strings.Join(plan.Args, " "), "-Xcompiler") != 2 {
		t.Fatalf("want an uncacheable plan that adds no host flag, got %+v", plan)
	}

	write(t, filepath.Join(scratch, "k.cpp4.ii"), "#line 1 \"k.cu\"\r\n#line 1 \"inc/a b.h\"\r\nint a;\r\n#line 2 \"k.cu\"\r\n")
	command.Args = plan.Args
	account, err := d.Account(t.Context(), driver.AccountRequest{Tool: tool, Plan: plan, Command: command, Scratch: scratch})
	if want := []string{dir + "/inc/a b.h", dir + "/k.cu"}; err != nil || !slices.Equal(account.Reads, want) {
		t.Errorf("got %+v, %v; want the reads %q", account, err, want)
	}
}
