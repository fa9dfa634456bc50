package rules

import (
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
	"github.com/saggar-build/saggar/toolchain"
)

// prebuiltForms sorts the libraries of srcs. Files that differ only in their
// extension are forms of one, and those with an archive are linked first.
func (r *rule) prebuiltForms(files []file) []forms {
	var all []forms
	index := map[string]int{}
	for _, shared := range []bool{false, true} {
		for _, f := range files {
			if isSharedLibrary(f.path) != shared {
				continue
			}
			ext := path.Ext(f.path)
			name, pic := strings.CutSuffix(strings.TrimSuffix(f.label.String(), ext), ".pic")
			i, ok := index[name]
			// The versions of libx.so.1 and libx.so.2 are no extensions.
			if !ok || shared && all[i].shared != nil {
				i, index[name], all = len(all), len(all), append(all, forms{})
			}
			if shared {
				all[i].shared = sharedForm(r.isolate(f))
			} else if all[i].static == nil || pic {
				all[i].static = &linked{file: f, whole: ext == ".lo"}
			}
		}
	}
	return all
}

// soname is the name by which a program asks for a library, if that is in the file
// and the file is there before the build.
func (r *rule) soname(lib file) string {
	if lib.generated {
		return ""
	}
	f, err := elf.Open(toolchain.Abs(r.workspace.Root, lib.path))
	if err != nil {
		return ""
	}
	defer f.Close()
	if names, _ := f.DynString(elf.DT_SONAME); len(names) == 1 && isSharedLibrary(names[0]) && !strings.Contains(names[0], "/") {
		return names[0]
	}
	return ""
}

func ccImport(r *rule) {
	l, _ := r.compileLibrary(nil, driver.SpellRequest{})
	r.library = l
	var f forms
	static, hasStatic := r.fileOf("pic_static_library")
	if !hasStatic {
		static, hasStatic = r.fileOf("static_library")
	}
	if hasStatic {
		f.static = &linked{file: static, whole: r.boolean("alwayslink", false)}
	}
	shared, hasShared := r.fileOf("shared_library")
	if hasShared {
		r.needAtRunTime([]file{shared})
		f.shared = sharedForm(r.isolate(shared))
	}
	if stub, ok := r.fileOf("interface_library"); ok && (!hasShared || path.Ext(shared.path) == ".dll") {
		f.shared = sharedForm(r.systemProvided(stub))
	}
	if hasStatic || f.shared != nil {
		l.files = []forms{f}
	}
	r.archive(l, nil)
}

// systemProvided is a library that only the linker reads. The loader must find the
// system's, so it has no label, which would give it a run path.
func (r *rule) systemProvided(stub file) linked {
	if !isSharedLibrary(stub.path) {
		return linked{file: stub}
	}
	lib := r.isolate(stub)
	lib.label.Name = ""
	return lib
}

// installedLibrary is a library, or a program, that is found on this machine.
func installedLibrary(r *rule) {
	name, deps := r.text("library"), r.libraries("deps")
	if r.failure != nil {
		return
	}
	found, err := r.Installed.Find(r.ctx, name)
	if err != nil {
		// The place to show is the user's target, not the built-in file.
		if r.failure = err; slices.Contains([]string{"protobuf", "protoc", "pybind11"}, name) {
			// Bazel would download it.
			r.failure = workspace.Unsupported(err)
		}
		return
	}
	own := usage{systemDirs: found.IncludeDirs, defines: found.Defines, flags: found.CompileFlags, standard: found.Standard}
	l := r.newLibrary(own, nil, deps)
	l.installed, l.names, l.runPaths, l.linkFlags = name, found.LibraryNames, found.RunPaths, found.LinkFlags
	for _, lib := range found.Libraries {
		l.files = append(l.files, forms{static: &linked{file: file{path: lib}, shared: isSharedLibrary(lib)}})
	}
	r.library = l
	if found.Program != "" {
		r.files = []file{{path: found.Program, label: r.label}}
	}
}
