package installed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/saggar-build/saggar/toolchain"
)

// systemHeaders is searched already. Naming it again would put it before the C++
// library's own folder, which breaks #include_next.
const systemHeaders = "/usr/include"

// protobuf finds protoc, or the library that was installed with it: generated
// code works only with the version that generated it.
func (f *Finder) protobuf(ctx context.Context, name string) (Library, error) {
	protoc, ok := toolchain.LookPath(cmp.Or(toolchain.Getenv(f.Env, "PROTOC"), "protoc"), f.Dir, f.Env)
	if !ok {
		return Library{}, errors.New("cannot find protoc; install it and libprotobuf's development package, or set PROTOC")
	}
	if name == "protoc" {
		return Library{Program: protoc}, nil
	}
	if resolved, err := filepath.EvalSymlinks(protoc); err == nil {
		protoc = resolved
	}
	prefix := filepath.Dir(filepath.Dir(protoc))
	library := Library{LibraryNames: []string{"protobuf"}}
	include := filepath.Join(prefix, "include")
	if !exists(filepath.Join(include, "google", "protobuf", "message.h")) {
		return library, fmt.Errorf("%s has no headers for %s; install libprotobuf's development package, or set PROTOC", include, protoc)
	}
	if include != systemHeaders {
		library.IncludeDirs = []string{include}
	}
	// Since version 22 the library needs dozens of Abseil's, which only its
	// pkg-config file lists.
	for _, lib := range []string{"lib", "lib64", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"} {
		description := filepath.Join(prefix, lib, "pkgconfig", "protobuf.pc")
		if !exists(description) {
			continue
		}
		if include != systemHeaders {
			library.RunPaths = []string{filepath.Join(prefix, lib)}
		}
		if pkgConfig, ok := toolchain.LookPath("pkg-config", f.Dir, f.Env); ok {
			library.LibraryNames = nil
			err := f.askPkgConfig(ctx, pkgConfig, description, &library)
			return library, err
		}
	}
	return library, nil
}

func (f *Finder) askPkgConfig(ctx context.Context, program, description string, library *Library) error {
	search := filepath.Dir(description) + string(filepath.ListSeparator) + toolchain.Getenv(f.Env, "PKG_CONFIG_PATH")
	env := toolchain.Setenv(f.Env, "PKG_CONFIG_PATH="+search)
	var flags [2][]string
	ask := func() ([]byte, []string, error) {
		for i, question := range []string{"--cflags", "--libs"} {
			output, err := toolchain.Probe(ctx, f.Dir, env, program, question, "protobuf")
			if err == nil {
				flags[i], err = shell.Fields(string(output), func(string) string { return "" })
			}
			if err != nil {
				return nil, nil, fmt.Errorf("pkg-config cannot describe protobuf: %s (%w)", strings.TrimSpace(string(output)), err)
			}
		}
		answer, err := json.Marshal(flags)
		return answer, []string{program, description, filepath.Dir(description)}, err
	}
	err := f.recall(append([]string{program, description}, toolchain.Select(env, []string{"PKG_CONFIG*"})...), ask, &flags)
	library.CompileFlags, library.LinkFlags = flags[0], flags[1]
	return err
}
