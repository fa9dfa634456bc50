package toolchain

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SharedLibraries lists the shared libraries that ELF programs load, directly
// or not, as the dynamic loader would find them with env. The C library is left
// out: it does not decide what a tool writes, and it is updated often. Programs
// in other formats have none.
func SharedLibraries(env []string, programs ...string) []string {
	search := librarySearch{
		fromEnv: filepath.SplitList(Getenv(env, "LD_LIBRARY_PATH")),
		seen:    map[string]bool{},
	}
	for _, program := range programs {
		// The loader takes a program's $ORIGIN from its real path.
		if resolved, err := filepath.EvalSymlinks(program); err == nil {
			search.visit(resolved, nil)
		}
	}
	slices.Sort(search.found)
	return search.found
}

// LoadedLibraries lists the libraries, the C library among them, that are in a
// process once the program host, which may be empty, has opened the modules.
// The folders in fallback are searched after all others.
func LoadedLibraries(env []string, host string, modules, fallback []string) []string {
	search := librarySearch{
		fromEnv: filepath.SplitList(Getenv(env, "LD_LIBRARY_PATH")),
		seen:    map[string]bool{}, fallback: fallback, loaded: map[string]bool{},
	}
	var inherited []string
	if resolved, err := filepath.EvalSymlinks(host); err == nil {
		inherited = search.visit(resolved, nil)
	}
	for _, module := range modules {
		search.visit(module, inherited)
	}
	return search.found
}

type librarySearch struct {
	fallback []string
	// loaded is set for the search of one whole process, and holds the names that
	// have been found: the loader looks for each only once.
	loaded  map[string]bool
	fromEnv []string
	system  []string
	seen    map[string]bool
	found   []string
}

// visit adds what the file at path needs. inherited is the DT_RPATH of the
// files that led to it. The result is what the file passes on in turn.
func (s *librarySearch) visit(path string, inherited []string) []string {
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	runPath := dynamicFolders(file, elf.DT_RUNPATH, path)
	folders := slices.Concat(s.fromEnv, runPath)
	if len(runPath) == 0 {
		inherited = slices.Concat(dynamicFolders(file, elf.DT_RPATH, path), inherited)
		folders = slices.Concat(inherited, s.fromEnv)
	}
	if s.system == nil {
		s.system = append(LoaderFolders(""), "/lib64", "/usr/lib64", "/lib", "/usr/lib")
	}
	folders = slices.Concat(folders, s.system, s.fallback)

	needed, _ := file.DynString(elf.DT_NEEDED)
	for _, name := range needed {
		if s.loaded[name] || s.loaded == nil && PartOfLibc(name) {
			continue
		}
		for _, folder := range folders {
			candidate := Abs(folder, name)
			if s.seen[candidate] {
				break
			}
			if filepath.IsAbs(candidate) && loadable(candidate, file) {
				if s.seen[candidate] = true; s.loaded != nil {
					s.loaded[name] = true
				}
				s.found = append(s.found, candidate)
				s.visit(candidate, inherited)
				break
			}
		}
	}
	return inherited
}

func dynamicFolders(file *elf.File, tag elf.DynTag, path string) []string {
	values, _ := file.DynString(tag)
	// filepath.Dir would resolve ".." without regard for symlinks.
	origin, _ := filepath.Split(path)
	origin = strings.TrimSuffix(origin, "/")
	expand := strings.NewReplacer("${ORIGIN}", origin, "$ORIGIN", origin)
	var folders []string
	for _, value := range values {
		folders = append(folders, strings.Split(expand.Replace(value), ":")...)
	}
	return folders
}

func loadable(path string, by *elf.File) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return file.Class == by.Class && file.Machine == by.Machine
}

// PartOfLibc reports whether a library's base name is the C library's, or its loader's.
func PartOfLibc(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	switch stem {
	case "libc", "libm", "libdl", "libpthread", "librt", "libutil", "libresolv", "ld64":
		return true
	}
	return strings.HasPrefix(stem, "ld-")
}

// Needs returns the libraries that a shared one names, and the folders of its run
// path. A file of another kind has neither.
func Needs(path string) (libraries, runPath []string) {
	file, err := elf.Open(path)
	if err != nil {
		return nil, nil
	}
	defer file.Close()
	libraries, _ = file.DynString(elf.DT_NEEDED)
	return libraries, append(dynamicFolders(file, elf.DT_RUNPATH, path), dynamicFolders(file, elf.DT_RPATH, path)...)
}

// LoaderFolders lists the folders of ld.so.conf, in the system below root, which is
// empty for this one.
func LoaderFolders(root string) []string { return loaderFolders(root, root+"/etc/ld.so.conf", 0) }

// loaderFolders reads the loader's configuration, and the files it includes.
func loaderFolders(root, config string, depth int) []string {
	const maxDepth = 4
	text, err := os.ReadFile(config)
	if err != nil || depth > maxDepth {
		return nil
	}
	var folders []string
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if pattern, ok := strings.CutPrefix(line, "include "); ok {
			matches, _ := filepath.Glob(Abs(filepath.Dir(config), strings.TrimSpace(pattern)))
			for _, match := range matches {
				folders = append(folders, loaderFolders(root, match, depth+1)...)
			}
		} else if filepath.IsAbs(line) {
			folders = append(folders, root+line)
		}
	}
	return folders
}
