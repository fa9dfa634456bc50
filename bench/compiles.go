package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

const smallSource = `#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "common.h"

int work%[1]d(const char *text) {
    char *copy = malloc(strlen(text) + 16);
    int sum = 0;
    sprintf(copy, "%%s %%d", text, %[1]d);
    for (char *at = copy; *at; at++) sum = sum * FACTOR + *at;
    free(copy);
    return sum;
}
`

// smallFiles is where the cost of sealing and caching a step shows most.
func smallFiles(b *bench) error {
	const count = 500
	manifest := "builddir = out\nrule cc\n  command = $$LAUNCHER gcc -O2 -Iinclude -MMD -MF $out.d -c $in -o $out\n  depfile = $out.d\n  deps = gcc\n"
	err := b.write("include/common.h", "#define FACTOR 31\n")
	for i := range count {
		manifest += fmt.Sprintf("build out/%d.o: cc src/%[1]d.c\n", i)
		err = errors.Join(err, b.write(fmt.Sprintf("src/%d.c", i), fmt.Sprintf(smallSource, i)))
	}
	if err = errors.Join(err, b.write("build.ninja", manifest)); err != nil {
		return err
	}
	// ccache does not trust a header that is less than a moment old.
	time.Sleep(2 * time.Second)
	all := fmt.Sprintf("[%d/%[1]d]", count)
	without := func(cache string) func() error { return func() error { return errors.Join(b.wipe(), b.remove(cache)) } }
	cold, err := medians(3, b.after(without("home"), all, b.saggar), b.after(b.wipe, all, b.ninja), b.after(without("ccache"), all, "LAUNCHER=ccache", b.ninja))
	if err != nil {
		return err
	}
	timeRow("500 small C files, cold", cold[0], "ninja", cold[1])
	timeRow("500 small C files, cold", cold[0], "ninja with ccache", cold[2])
	warm, err := medians(5, b.after(b.wipe, all, b.saggar), b.after(b.wipe, all, "LAUNCHER=ccache", b.ninja))
	if err == nil {
		timeRow("500 small C files, all hits", warm[0], "ninja with ccache", warm[1])
	}
	return err
}

// timedLoad prints how long load() takes, without the import of torch.
const timedLoad = `import sys, time
from torch.utils.cpp_extension import load
start = time.perf_counter()
load("blend", [sys.argv[1]])
print("load took", time.perf_counter() - start)
`

func torchExtension(b *bench) error {
	python, _ := testtool.Find("python")
	compiler, err := exec.LookPath("c++")
	if err != nil {
		return err
	}
	ccache, err := exec.LookPath("ccache")
	if err != nil {
		return err
	}
	// torch takes the first ninja on PATH, and uses ccache if it finds that.
	tools := map[string][]string{"saggar": {b.saggar}, "ninja": {b.ninja}, "ccache": {b.ninja, ccache}}
	for name, programs := range tools {
		if err := b.linkTools("path/"+name, filepath.Dir(compiler), programs); err != nil {
			return err
		}
	}
	load := func(tool string, caches ...string) variant {
		return func() (sample, error) {
			if err := b.remove(append(caches, "out")...); err != nil {
				return sample{}, err
			}
			s, err := b.run("load took", "PATH="+b.path("path/"+tool), "TORCH_EXTENSIONS_DIR="+b.path("out"),
				python, "-c", timedLoad, filepath.Join(testtool.Root(), "examples", "torch", "blend.cpp"))
			if err == nil {
				err = s.takeTime("load took")
			}
			return s, err
		}
	}
	cold, err := medians(3, load("ccache", "ccache"), load("ninja"), load("saggar", "home"))
	if err != nil {
		return err
	}
	timeRow("torch load(), cold", cold[2], "ninja", cold[1])
	warm, err := medians(5, load("saggar"), load("ccache"))
	if err == nil {
		speedupRow("torch load(), build folder deleted", warm[0], "its own first load", cold[2])
		timeRow("torch load(), build folder deleted", warm[0], "ninja with ccache", warm[1])
	}
	return err
}

// linkTools makes a folder for PATH that has the programs, and the system's own
// from systemFolder, but no other ninja or ccache.
func (b *bench) linkTools(name, systemFolder string, programs []string) error {
	if err := errors.Join(b.remove(name), os.MkdirAll(b.path(name), 0o755)); err != nil {
		return err
	}
	for _, program := range strings.Fields("cc c++ gcc g++ as ld ar sh which env uname") {
		programs = append(programs, filepath.Join(systemFolder, program))
	}
	for _, program := range programs {
		if err := os.Symlink(program, filepath.Join(b.path(name), filepath.Base(program))); err != nil {
			return err
		}
	}
	return nil
}
