package workspace

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// listing maps the names in a folder to what they are, with links followed.
type listing map[string]entryKind

type entryKind uint8

const (
	absent entryKind = iota
	regularFile
	folder
	linkedFolder
)

func (l listing) firstFile(names []string) string {
	for _, name := range names {
		if l[name] == regularFile {
			return name
		}
	}
	return ""
}

// list reads a folder of the repository, once.
func (r *repository) list(dir string) (listing, error) {
	known, ok := r.listings[dir]
	if !ok {
		known.value, known.err = r.readDir(dir)
		r.listings[dir] = known
	}
	return known.value, known.err
}

func (r *repository) readDir(dir string) (listing, error) {
	var entries []fs.DirEntry
	var err error
	if r.disk == "" {
		entries, err = builtinFiles.ReadDir(path.Join("builtin", r.name, dir))
	} else {
		entries, err = os.ReadDir(filepath.Join(r.disk, dir))
	}
	names := make(listing, len(entries))
	for _, entry := range entries {
		names[entry.Name()] = r.kindOf(dir, entry)
	}
	if dir == "" {
		delete(names, OutputDir)
	}
	return names, err
}

func (r *repository) kindOf(dir string, entry fs.DirEntry) entryKind {
	switch {
	case entry.IsDir():
		return folder
	case entry.Type().IsRegular():
		return regularFile
	}
	parent := filepath.Join(r.disk, dir)
	info, err := os.Stat(filepath.Join(parent, entry.Name()))
	switch {
	case err != nil:
		return absent
	case info.Mode().IsRegular():
		return regularFile
	case !info.IsDir() || isAncestor(info, parent):
		// A link back up the tree would make every walk endless.
		return absent
	}
	return linkedFolder
}

func isAncestor(info fs.FileInfo, dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if other, err := os.Stat(dir); err == nil && os.SameFile(info, other) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return false
		}
	}
}

// isPackage reports whether a folder has a BUILD file.
func (r *repository) isPackage(dir string) bool {
	names, _ := r.list(dir)
	return names.firstFile(buildFileNames) != "" && !slices.Contains(r.deleted, dir) || dir == "" && r.rootBuildFile != nil
}
