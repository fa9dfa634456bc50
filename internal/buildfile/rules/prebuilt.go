package rules

import (
	"path"

	"github.com/saggar-build/saggar/driver"
)

func ccImport(r *rule) {
	l, _ := r.compileLibrary(nil, driver.SpellRequest{})
	r.library = l
	static, hasStatic := r.fileOf("pic_static_library")
	if !hasStatic {
		static, hasStatic = r.fileOf("static_library")
	}
	if hasStatic {
		l.archive = &linked{file: static, whole: r.boolean("alwayslink", false)}
	}
	shared, hasShared := r.fileOf("shared_library")
	if hasShared {
		r.needAtRunTime([]file{shared})
	}
	dynamic := linked{file: shared, shared: true}
	if stub, ok := r.fileOf("interface_library"); ok && (!hasShared || path.Ext(shared.path) == ".dll") {
		dynamic, hasShared = linked{file: stub, shared: path.Ext(stub.path) == ".so"}, true
	}
	switch {
	case hasShared && hasStatic:
		l.shared = func() (linked, error) { return dynamic, nil }
	case hasShared:
		l.prebuilt = append(l.prebuilt, dynamic)
	}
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
		r.failure = err
		return
	}
	own := usage{systemDirs: found.IncludeDirs, defines: found.Defines, flags: found.CompileFlags, standard: found.Standard}
	r.library = &library{
		usage: own.with(deps), deps: deps, installed: name,
		names: found.LibraryNames, runPaths: found.RunPaths, linkFlags: found.LinkFlags,
	}
	for _, lib := range found.Libraries {
		r.library.prebuilt = append(r.library.prebuilt, linked{file: file{path: lib}, shared: isSharedLibrary(lib)})
	}
	if found.Program != "" {
		r.files = []file{{path: found.Program, label: r.label}}
	}
}
