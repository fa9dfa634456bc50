package cudasetup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/cuda"
)

// torchHeaders are what torch's own CUDA headers include.
func torchHeaders() []string {
	return []string{"cuda_runtime.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h"}
}

// Lacking returns the headers that torch's own include, and a build will not find.
func (s Setup) Lacking() []string {
	return lacking(append([]string{filepath.Join(string(s.Toolkit), "include")}, s.IncludeDirs...))
}

// LackingInWheels returns those that the wheels beside torch do not have.
func (t Torch) LackingInWheels() []string {
	var dirs []string
	for _, wheel := range cuda.Wheels(filepath.Dir(t.Path), cuda.Major(t.CUDA)) {
		dirs = append(dirs, filepath.Join(string(wheel), "include"))
	}
	return lacking(dirs)
}

func lacking(dirs []string) []string {
	return slices.DeleteFunc(torchHeaders(), func(header string) bool { return isIn(dirs, header) })
}

func isIn(dirs []string, name string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// supply lists what conda and NVIDIA's wheels keep outside the two folders that torch
// searches, or under other names. A whole toolkit needs none of it.
func (s *Setup) supply(torch Torch) {
	home := absolute(s.Toolkit)
	if runtime, _ := home.FindLibrary("libcudart.so"); filepath.Ext(runtime) == ".so" && len(s.Lacking()) == 0 {
		return
	}
	parts := home.Resolved().Parts()
	for _, wheel := range cuda.Wheels(filepath.Dir(torch.Path), cuda.Major(torch.CUDA)) {
		// What a build finds without Saggar stays what it finds.
		if torch.Accepts(s.Version) && !slices.Contains(parts, wheel) && (s.Notice != "" || !systemHas(wheel)) {
			parts = append(parts, wheel)
		}
	}
	s.Libraries = map[string]string{}
	for _, part := range parts {
		for _, dir := range []string{filepath.Join(string(part), "include"), filepath.Join(string(part), "include", "cccl")} {
			// torch names this one itself, and a compiler would move it behind the others.
			if isIn([]string{dir}, ".") && !toolchain.SameFile(dir, filepath.Join(string(home), "include")) {
				s.IncludeDirs = append(s.IncludeDirs, dir)
			}
		}
		for name, file := range part.Libraries() {
			if s.Libraries[name] == "" {
				s.Libraries[name] = file
			}
		}
	}
}

// systemHas reports whether a compiler finds some header of a wheel's by itself.
func systemHas(wheel cuda.Toolkit) bool {
	entries, _ := os.ReadDir(filepath.Join(string(wheel), "include"))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return strings.HasSuffix(entry.Name(), ".h") && isIn([]string{"/usr/local/include", "/usr/include"}, entry.Name())
	})
}
