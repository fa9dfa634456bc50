package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

// tunedCcache are the settings with which ccache crosses folders.
func (b *bench) tunedCcache() []string {
	return []string{
		"CCACHE_BASEDIR=" + b.dir, "CCACHE_NOHASHDIR=1", "CCACHE_COMPILERCHECK=content",
		"CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,time_macros,system_headers",
	}
}

// linkCcache makes a folder for PATH in which torch finds ccache, and so uses it.
func (b *bench) linkCcache() error {
	ccache, _ := testtool.Find("ccache")
	return b.linkTools("path-ccache", "/usr/bin", []string{b.ninja, ccache})
}

func (b *bench) saggarRun() []string {
	return []string{b.program(), "run", "--"}
}

// secondEnvironment installs the CUDA example in two environments that have the same files.
func secondEnvironment(b *bench) error {
	python, _ := testtool.Find("python")
	packages, err := packagesOf(python)
	if err = errors.Join(err, b.linkTools("path", "/usr/bin", []string{b.ninja}), b.linkCcache(), b.remove("home", "ccache")); err != nil {
		return err
	}
	var ours, theirs [2]sample
	for i, want := range []string{"3 ran", "0 ran, 3 cached"} {
		env := fmt.Sprintf("env%d", i)
		own := b.path(env + "/bin/python")
		_, err := b.run("", python, "-m", "venv", "--clear", "--without-pip", env)
		copied, lookErr := packagesOf(own)
		if err = errors.Join(err, lookErr); err == nil {
			_, err = b.run("", "cp", "-al", packages+"/.", copied)
		}
		if err != nil {
			return err
		}
		install := func(want string, launcher ...string) (sample, error) {
			if err := errors.Join(b.remove("project"), os.CopyFS(b.path("project"), os.DirFS(filepath.Join(testtool.Root(), "examples", "torch-cuda")))); err != nil {
				return sample{}, err
			}
			args := append([]string{"PATH=" + b.path("path"), "TORCH_CUDA_ARCH_LIST=8.0"}, launcher...)
			return b.run(want, append(args, own, "-m", "pip", "wheel", "--disable-pip-version-check", "--no-build-isolation", "--no-deps", "./project")...)
		}
		if ours[i], err = install(want, b.saggarRun()...); err != nil {
			return err
		}
		// The stock build has to be shown the toolkit, and the library that its wheel lacks.
		toolkit := filepath.Join(copied, "nvidia", "cu13")
		if err = os.Symlink("libcudart.so.13", filepath.Join(toolkit, "lib", "libcudart.so")); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
		theirs[i], err = install("Successfully built", append(b.tunedCcache(), "CUDA_HOME="+toolkit, "PATH="+b.path("path-ccache"))...)
		if err != nil {
			return err
		}
	}
	speedupRow("a torch CUDA extension in a second environment, all hits", ours[1], "its own first build", ours[0])
	speedupRow("the same", ours[1], "ninja with ccache", theirs[1])
	return nil
}

func packagesOf(python string) (string, error) {
	packages, err := exec.Command(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").Output()
	return strings.TrimSpace(string(packages)), err
}

//go:embed workloads/kernels.py
var kernelsScript string

const kernelSource = `#include <cuda_fp16.h>
template <int N> __global__ void power%[1]d(__half *x) {
    float y = __half2float(x[threadIdx.x]);
    for (int i = 0; i < N; i++) y = sinf(y) * %[1]d + 1;
    x[threadIdx.x] = __float2half(y);
}
void launch%[1]d(__half *x) { power%[1]d<4><<<1, 32>>>(x); power%[1]d<8><<<1, 32>>>(x); }
`

const bindingSource = `#include <Python.h>
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "kernels"};
PyMODINIT_FUNC PyInit_kernels(void) { return PyModule_Create(&module); }
`

// threePythons builds one package for each of the interpreters that $PYTHONS lists.
func threePythons(b *bench) error {
	pythons := filepath.SplitList(os.Getenv("PYTHONS"))
	if len(pythons) != 3 {
		fmt.Println("| three Pythons | not run: PYTHONS does not list three interpreters | | |")
		return nil
	}
	nvcc, _ := testtool.Find("nvcc")
	err := errors.Join(b.write("setup.py", kernelsScript), b.write("binding.c", bindingSource), b.remove("home", "ccache"))
	for i := range 8 {
		err = errors.Join(err, b.write(fmt.Sprintf("kernel%d.cu", i), fmt.Sprintf(kernelSource, i)))
	}
	for i, python := range pythons {
		_, madeErr := b.run("", python, "-m", "venv", "--clear", fmt.Sprintf("../%s-env%d", filepath.Base(b.dir), i))
		pythons[i] = fmt.Sprintf("%s-env%d/bin/python", b.dir, i)
		_, installErr := b.run("", pythons[i], "-m", "pip", "install", "--upgrade", "setuptools")
		err = errors.Join(err, madeErr, installErr)
	}
	if err != nil {
		return err
	}
	for _, tool := range []struct {
		name   string
		prefix []string
	}{{"Saggar", append([]string{"LAUNCHER="}, b.saggarRun()...)}, {"stock", []string{"LAUNCHER="}}, {"ccache", append(b.tunedCcache(), "LAUNCHER=ccache")}} {
		var first, all sample
		for i, python := range pythons {
			s, err := b.after(func() error { return b.remove("build") }, "setup took", append(append([]string{"NVCC=" + nvcc}, tool.prefix...), python, "setup.py", "bdist_wheel")...)()
			if err == nil {
				err = s.takeTime("setup took")
			}
			if err != nil {
				return err
			}
			if all.time += s.time; i == 0 {
				first = s
			}
		}
		timeRow("eight .cu files and a binding for three Pythons, "+tool.name, all, "for one", first)
	}
	return nil
}
