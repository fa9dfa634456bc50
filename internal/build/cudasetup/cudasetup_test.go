//go:build linux && amd64

package cudasetup_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/build/cudasetup"
)

// candidates stands for the drivers' search.
type candidates []driver.Candidate

func (c candidates) Candidates(context.Context, []string) ([]driver.Candidate, error) { return c, nil }

// layOut makes empty files, and for a name such as bin/nvcc=12.4.1, that version's nvcc.
func layOut(t *testing.T, names string) string {
	t.Helper()
	top := t.TempDir()
	for name := range strings.FieldsSeq(names) {
		name, version, _ := strings.Cut(name, "=")
		script := fmt.Sprintf("#!/bin/sh\n[ $1 = --version ] && echo 'Cuda compilation tools, release 1, V%s' || echo compute_75 compute_80 compute_90\n", version)
		path := filepath.Join(top, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return top
}

func TestWhichToolkitIsUsed(t *testing.T) {
	top := layOut(t, "old/bin/nvcc=11.8.89 near/bin/nvcc=12.9.1 exact/bin/nvcc=12.4.131 site/nvidia/cu13/bin/nvcc=13.0.88 runtime/lib/x")
	for _, c := range []struct{ torch, found, env, named, want string }{
		{torch: "12.4", want: "exact"},
		{torch: "12.1", want: "near"},
		{torch: "13.2", want: "site/nvidia/cu13"},
		{torch: "14.0", want: ""},
		{torch: "12.4", found: "near", want: "near"},
		{torch: "12.4", found: "old", want: "exact"},
		{torch: "12.4", found: "runtime", want: "exact"},
		{torch: "14.0", found: "old", want: "old"},
		{torch: "12.4", found: "old", env: "CUDA_HOME=old", want: "old"},
		{torch: "12.4", found: "absent", env: "CUDA_PATH=absent", want: "absent"},
		{torch: "12.4", named: "near", want: "near"},
	} {
		var finder candidates
		for _, name := range []string{"old", "near", "exact"} {
			reason := map[bool]string{true: "$CUDACXX"}[name == c.named]
			finder = append(finder, driver.Candidate{Role: driver.CUDACompiler, Path: filepath.Join(top, name, "bin/nvcc"), Reason: reason})
		}
		torch := cudasetup.Torch{CUDA: c.torch, Path: top + "/site/torch", Prefix: top}
		if c.found != "" {
			torch.CUDAHome = filepath.Join(top, c.found)
		}
		setup := cudasetup.For(t.Context(), torch, finder, strings.Fields(c.env))
		if got := strings.TrimPrefix(string(setup.Toolkit), top+"/"); got != c.want || (setup.Notice == "") != (c.want == c.found) {
			t.Errorf("%+v: got %+v", c, setup)
		}
	}
}

func TestWhatIsSupplied(t *testing.T) {
	const wheels = " site/nvidia/cublas/include/cublas_v2.h site/nvidia/cublas/lib/libcublas.so.12 site/nvidia/cuda_runtime/lib/libcudart.so.12 "
	for name, c := range map[string]struct{ torch, files, want string }{
		"a whole toolkit": {"12.4", wheels + `bin/nvcc=12.4.1 lib64/libcudart.so lib64/libcudart.so.12
			include/cuda_runtime.h include/cublas_v2.h include/cusparse.h include/cusolverDn.h`, "[] map[]"},
		"conda's nvcc, and torch's wheels": {"12.4", wheels + `bin/nvcc=12.4.1 lib/libz.so.1 targets/x86_64-linux/include/cuda_runtime.h
			targets/x86_64-linux/lib/libcudart.a targets/x86_64-linux/lib/libcudart.so targets/x86_64-linux/lib/libcudart.so.12`,
			"[targets/x86_64-linux/include site/nvidia/cublas/include] map[cublas:site/nvidia/cublas/lib/libcublas.so.12 cudart:targets/x86_64-linux/lib/libcudart.so]"},
		"wheels, beside an earlier torch's": {"13.0", wheels + `site/nvidia/cu13/bin/nvcc=13.0.88 site/nvidia/cu13/include/cccl/x site/nvidia/cu13/lib/libcudart.so.13
			site/nvidia/cu14/lib/libcufft.so.14 site/nvidia/nccl/include/nccl.h`,
			"[site/nvidia/cu13/include/cccl site/nvidia/nccl/include] map[cudart:site/nvidia/cu13/lib/libcudart.so.13]"},
	} {
		top := layOut(t, c.files)
		setup := cudasetup.For(t.Context(), cudasetup.Torch{CUDA: c.torch, Path: top + "/site/torch", Prefix: top}, candidates{}, nil)
		if got := strings.ReplaceAll(fmt.Sprint(setup.IncludeDirs, setup.Libraries), top+"/", ""); got != c.want || setup.Toolkit == "" {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestArchitecturesAreThoseOfBothTorchAndNvcc(t *testing.T) {
	top := layOut(t, "bin/nvcc=12.4.1")
	torch := cudasetup.Torch{CUDA: "12.8", CUDAHome: top, Architectures: strings.Fields("sm_70 sm_90a sm_75 sm_90 sm_120 compute_75 compute_120")}
	if got := fmt.Sprint(cudasetup.For(t.Context(), torch, candidates{}, nil).Architectures); got != "[7.5 9.0+PTX 9.0a]" {
		t.Errorf("got %s", got)
	}
}
