//go:build linux

package nvcc_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/testtool"
	"github.com/saggar-build/saggar/toolchain"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// fixture asks the driver about commands for one nvcc.
type fixture struct {
	t    *testing.T
	tool driver.Tool
	dir  string
	env  []string
}

func newFixture(t *testing.T, nvcc string, env ...string) fixture {
	t.Helper()
	b := fixture{t: t, dir: t.TempDir(), env: toolchain.Setenv(os.Environ(), env...)}
	var err error
	b.tool, err = newDriver().Identify(t.Context(), driver.IdentifyRequest{Path: nvcc, Env: b.env})
	must(t, err)
	return b
}

func (b fixture) request(text string) driver.AnalyzeRequest {
	return driver.AnalyzeRequest{
		Tool: b.tool, Command: driver.Command{Args: commands{b.tool.Path}.of(text), Dir: b.dir, Env: b.env},
		Roots: []driver.Root{{Path: b.dir, Name: "/saggar/source"}},
	}
}

func (b fixture) plan(text string) driver.Plan {
	plan, err := newDriver().Analyze(b.t.Context(), b.request(text))
	must(b.t, err)
	return plan
}

func (b fixture) check(text string) []driver.Problem {
	problems, err := newDriver().Check(b.t.Context(), b.request(text))
	must(b.t, err)
	return problems
}

func TestIdentityCoversTheToolkitAndTheHost(t *testing.T) {
	nvcc := testtool.Need(t, "nvcc")
	tool := newFixture(t, nvcc).tool
	names := slices.Concat(tool.Files, tool.Variables.Keyed)
	for _, program := range tool.Programs {
		names = append(names, program.Name)
	}
	for _, want := range strings.Fields(`cicc cudafe++ ptxas fatbinary nvlink gcc g++ cc1plus as ld nvcc.profile libdevice.10.bc
		NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS NVCC_CCBIN INCLUDES SYSTEM_INCLUDES CUDAFE_FLAGS PTXAS_FLAGS NVVM_FLAGS GCC_EXEC_PREFIX`) {
		if !slices.ContainsFunc(names, func(name string) bool { return filepath.Base(name) == want }) {
			t.Errorf("the identity lacks %s", want)
		}
	}
	if beside := filepath.Join(filepath.Dir(nvcc), "gcc"); !slices.ContainsFunc(tool.Files, func(file string) bool {
		return toolchain.SameFile(filepath.Dir(file), filepath.Dir(beside)) && filepath.Base(file) == "gcc"
	}) {
		t.Errorf("the identity lacks %s, which nvcc would prefer to the gcc on PATH", beside)
	}

	for script, isWrapper := range map[string]bool{
		"#!/bin/sh\n\nexec " + nvcc + " \"$@\"\n":      false,
		"#!/bin/sh\nexec " + nvcc + " $EXTRA \"$@\"\n": true,
	} {
		got := newFixture(t, write(t, filepath.Join(t.TempDir(), "nvcc"), script)).tool
		behind := slices.ContainsFunc(got.Programs, func(p driver.Program) bool { return toolchain.SameFile(p.Path, nvcc) })
		if (got.Wrapper != "") != isWrapper || !behind {
			t.Errorf("%q: the Wrapper is %q, and the programs are %v", script, got.Wrapper, got.Programs)
		}
	}
}

func TestWhatIsOpaqueOrUncacheable(t *testing.T) {
	b := newFixture(t, testtool.Need(t, "nvcc"))
	verdict := func(plan driver.Plan) string {
		switch {
		case plan.Opaque != "":
			return "opaque"
		case plan.Uncacheable != "":
			return "uncacheable"
		case !plan.Relocated:
			return "bound"
		}
		return "relocated"
	}
	for want, texts := range map[string][]string{
		"relocated": {
			"-c k.cu", "-dc k.cu -g -O3 --use_fast_math -t0", "-cubin k.cu -arch=sm_80", "-dlink k.o -Lrelative", "k.o -shared", "-c k.cu -Xcompiler -flto",
			"--generate-dependencies-with-compile --dependency-output k.o.d -c k.cu -Xfatbin -compress-all",
			`-forward-unknown-to-host-compiler -O3 --generate-code=arch=compute_80,code=[compute_80,sm_80] -x cu -rdc=true -c k.cu`,
			"-c k.cu -Xcudafe --diag_suppress=177 -Xptxas -v,--register-usage-level,10", "k.o -Xlinker -rpath," + b.dir,
		},
		"bound": {
			"-c k.cu -lineinfo", "-c k.cu -G", "-dc k.cu -dlto", "-dc k.cu -gencode arch=compute_80,code=lto_80", "-c a.cu b.cu",
			"-c k.cu -DHOME=" + b.dir, "-c k.cu -Xcompiler -gsplit-dwarf",
		},
		"uncacheable": {"-c k.cu -Xptxas --apply-controls=x.bin", "main.cpp k.cu -o program"},
		"opaque": {
			"-E k.cu", "-M k.cu", "-lib k.o", "-run k.cu", "-c k.cu -v", "-c k.cu --objdir-as-tempdir", "-c k.cu -fPIC", "-c k.cu --new-option",
			"-c k.cu -DUSER=$USER", "-c k.cu -Xcompiler -I$HOME", "-c k.cu -Xcompiler -I*", "-c k.cu -Xcompiler -MMD",
			"-c a/k.cu b/k.cu", "-c k.cu -ptx", "-c k.f90", "-c k.cu -ccbin /no/such/compiler", "-c k.cu -ccbin /bin/sh", "-c",
		},
	} {
		for _, text := range texts {
			if plan := b.plan(text); verdict(plan) != want {
				t.Errorf("nvcc %s is %s (%s), want %s", text, verdict(plan), plan.Opaque+plan.Uncacheable, want)
			}
		}
	}
}

// A front end evaluates this itself, and the object hides it by compression.
func TestAPathInDeviceCodeBindsTheResult(t *testing.T) {
	b := newFixture(t, testtool.Need(t, "nvcc"))
	source := write(t, filepath.Join(b.dir, "k.cu"), "__global__ void k(const char** p) { *p = __builtin_FILE(); }\n")
	req := b.request("-fatbin -arch=compute_80 -code=compute_80 -Xfatbin -compress-all " + source)
	plan, scratch := b.plan(strings.Join(req.Command.Args[1:], " ")), t.TempDir()
	for i, arg := range plan.Args {
		plan.Args[i] = strings.ReplaceAll(arg, driver.Scratch, scratch)
	}
	req.Command.Args = plan.Args
	_, err := toolchain.Probe(t.Context(), b.dir, b.env, plan.Args...)
	must(t, err)
	account, err := newDriver().Account(t.Context(), driver.AccountRequest{Tool: b.tool, Plan: plan, Command: req.Command, Scratch: scratch, Roots: req.Roots})
	if err != nil || !plan.Relocated || !account.Bound {
		t.Errorf("Relocated is %v, and the account is %+v, %v", plan.Relocated, account, err)
	}
}

// mirror links to a toolkit's files from a new folder, but for those given.
func mirror(t *testing.T, nvcc string, replacements map[string]string) string {
	t.Helper()
	top, original := filepath.Join(t.TempDir(), "cuda"), filepath.Dir(filepath.Dir(nvcc))
	if _, err := os.Stat(filepath.Join(original, "include/crt/host_config.h")); err != nil {
		testtool.Missing(t, "a CUDA toolkit with include/ beside bin/")
	}
	must(t, exec.Command("cp", "-rsL", original, top).Run())
	// nvcc finds the rest from where it really is.
	program, err := os.ReadFile(nvcc)
	must(t, err)
	replacements["bin/nvcc"] = string(program)
	for name, content := range replacements {
		must(t, os.RemoveAll(filepath.Join(top, name)))
		write(t, filepath.Join(top, name), content)
	}
	return filepath.Join(top, "bin", "nvcc")
}

func TestAnOldToolkitOnAMachineWithAGPU(t *testing.T) {
	nvcc := testtool.Need(t, "nvcc")
	config, _ := os.ReadFile(filepath.Join(nvcc, "../../include/crt/host_config.h"))
	older := filepath.Dir(write(t, filepath.Join(t.TempDir(), "g++-4"), "#!/bin/sh\n"))
	b := newFixture(t, mirror(t, nvcc, map[string]string{
		"include/crt/host_config.h": regexp.MustCompile(`#if __GNUC__ > \d+`).ReplaceAllString(string(config), "#if __GNUC__ > 5"),
		"bin/__nvcc_device_query":   "#!/bin/sh\necho ${CUDA_VISIBLE_DEVICES:+8}6\n",
	}), "PATH="+os.Getenv("PATH")+":"+older, "CUDA_VISIBLE_DEVICES=1")

	write(t, filepath.Join(b.dir, "k.cu"), "")
	output, _ := toolchain.Probe(t.Context(), b.dir, b.env, b.tool.Path, "-c", "k.cu")
	problems := b.check("-c k.cu")
	if !strings.Contains(string(output), "unsupported GNU version") || len(problems) != 1 ||
		!strings.Contains(problems[0].Cause, "gcc 5 or older") || !strings.Contains(problems[0].Remedy, "-ccbin "+older+"/g++-4") {
		t.Errorf("Check gave %+v, and nvcc:\n%s", problems, output)
	}
	for _, text := range []string{"-c h.cpp", "-c k.cu -allow-unsupported-compiler -arch=sm_90a", "-dlink k.o -arch=all-major"} {
		if problems := b.check(text); len(problems) > 0 {
			t.Errorf("nvcc %s: %+v", text, problems)
		}
	}

	write(t, filepath.Join(b.dir, "h.cpp"), "")
	req := b.request("-c h.cpp -arch=native")
	plan := b.plan("-c h.cpp -arch=native")
	if !slices.Contains(plan.Facts, "native GPU architectures: 86") || !slices.Contains(plan.Env, "CUDA_VISIBLE_DEVICES=1") {
		t.Errorf("-arch=native gave the facts %q and the variables %q", plan.Facts, plan.Env)
	}
	account, err := newDriver().Account(t.Context(), driver.AccountRequest{
		Tool: b.tool, Plan: driver.Plan{Facts: plan.Facts}, Command: req.Command, Scratch: t.TempDir(), Observed: true,
		Output: []byte("nvcc warning : Cannot find valid GPU for '-arch=native', default arch is used\n"),
	})
	if err != nil || !strings.Contains(account.Uncacheable, "GPU") {
		t.Errorf("a compile that missed the GPU gave %q, %v", account.Uncacheable, err)
	}
}

func TestFindPrefersWhatTheUserChose(t *testing.T) {
	dir := t.TempDir()
	paths := []string{
		"home/bin/nvcc", "path/nvcc", "conda/bin/nvcc",
		"v[env]/lib/python3.12/site-packages/nvidia/cu13/bin/nvcc", "v[env]/lib/python3.12/site-packages/nvidia/cu9/bin/nvcc",
	}
	for _, path := range append(paths, "v[env]/bin/python3") {
		write(t, filepath.Join(dir, path), "")
	}
	found, err := newDriver().Find(t.Context(), driver.FindRequest{Env: []string{
		"CUDA_HOME=" + dir + "/home", "CUDA_PATH=" + dir + "/home/", "CONDA_PREFIX=" + dir + "/conda",
		"PATH=" + dir + "/path:" + dir + "/v[env]/bin",
	}})
	must(t, err)
	var got []string
	for _, candidate := range found {
		if path, ok := strings.CutPrefix(candidate.Path, dir+"/"); ok {
			got = append(got, path)
		}
	}
	if diff := cmp.Diff(paths, got); diff != "" {
		t.Error(diff)
	}
}

// The depfile's phase relies on a variable that a profile may replace.
func TestNoPhaseWritesPreprocessedFilesAgain(t *testing.T) {
	installed := filepath.Dir(testtool.Need(t, "nvcc"))
	program, err := os.ReadFile(filepath.Join(installed, "nvcc"))
	must(t, err)
	profile, err := os.ReadFile(filepath.Join(installed, "nvcc.profile"))
	must(t, err)
	for ending, splits := range map[string]bool{"": true, "\nINCLUDES = -I.\n": false} {
		bin := t.TempDir()
		write(t, filepath.Join(bin, "nvcc.profile"), strings.ReplaceAll(string(profile), "$(_HERE_)", installed)+ending)
		b := newFixture(t, write(t, filepath.Join(bin, "nvcc"), string(program)))
		request := b.request("-MD -c k.cu")
		request.Observed = true
		plan, err := newDriver().Analyze(t.Context(), request)
		must(t, err)
		_, err = newDriver().Split(t.Context(), driver.SplitRequest{AnalyzeRequest: request, Plan: plan, Env: b.env})
		if (err == nil) != splits {
			t.Errorf("with %q at the end of the profile: %v", ending, err)
		}
	}
}
