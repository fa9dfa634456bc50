package rules

import (
	"encoding/base32"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

// Compilers and linkers search folders, and take whatever is there. As in Bazel,
// they are given folders of links to the declared files, and to no others.

// Link is another name for a file.
type Link struct {
	// Target is the file, as commands spell it.
	Target string
	// Forwarder, if set, is the text of a header that only includes Target. It
	// stands in where there can be no symlink.
	Forwarder string
}

func allowsSymlinks(root string) bool {
	if runtime.GOOS == "windows" {
		return false
	}
	dir := filepath.Join(root, workspace.OutputDir)
	_ = os.MkdirAll(dir, 0o777) // The symlink fails too.
	err := os.Symlink(".saggar_symlinks", filepath.Join(dir, ".saggar_symlinks"))
	return err == nil || errors.Is(err, fs.ErrExist)
}

var labelEscapes = strings.NewReplacer("_", "_U", "/", "_S", ":", "_C", "@", "_A")

// flatName spells the rule's whole label as the name of one file.
func (r *rule) flatName() string {
	name := labelEscapes.Replace(strings.TrimPrefix(r.label.String(), "//"))
	if len(name) > 200 {
		return digest.Of([]byte(name)).String()
	}
	return name
}

// importsDir has a folder for each rule that declares shared libraries.
const importsDir = "/_imports/"

// linkHeaders gives headers other names, within a folder. It returns the new
// paths of those that are generated.
func (r *rule) linkHeaders(dir string, headers map[string]file) []string {
	if r.failure != nil {
		return nil
	}
	links := make(map[string]Link, len(headers))
	var generated []string
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		header, at := headers[name], path.Join(dir, name)
		link := Link{Target: header.path}
		if !r.hasSymlinks() {
			// The compiler looks beside the including file first, and could find
			// another of these there. Otherwise it finds the path from the root.
			included := header.path
			if _, shadowed := headers[path.Join(path.Dir(name), included)]; shadowed {
				included = strings.Repeat("../", strings.Count(at, "/")) + included
			}
			link.Forwarder = `#include "` + included + "\"\n"
		}
		if links[name] = link; header.generated {
			// A compile reports the link as read, and must follow the header's step.
			r.fail("", r.Group("phony", at, []string{header.path}))
			generated = append(generated, at)
		}
	}
	r.Links[dir] = links
	return generated
}

// folderNamedFor gives a short name to what a list decides.
func folderNamedFor(kind string, list []string) string {
	sum := digest.Of([]byte(strings.Join(list, "\x00")))
	return path.Join(workspace.OutputDir, kind, strings.ToLower(base32.HexEncoding.EncodeToString(sum[:])[:10]))
}

// maxViewSize keeps the links of a chain of libraries from growing by its square.
const maxViewSize = 256

// view returns a folder that mirrors the tree of outputs, but holds only the
// given files, and what stands for them. Compiles that may read the same files
// share one.
func (r *rule) view(generated []file) (string, []string) {
	if len(generated) == 0 || len(generated) > maxViewSize || !r.hasSymlinks() {
		return r.binDir, nil
	}
	dir := folderNamedFor("h", slices.Sorted(slices.Values(paths(generated))))
	if r.views[dir] == nil {
		headers := make(map[string]file, len(generated))
		for _, f := range generated {
			headers[strings.TrimPrefix(f.path, r.binDir+"/")] = f
		}
		r.views[dir] = r.groupAs(dir+".group", r.linkHeaders(dir, headers))
	}
	return dir, r.views[dir]
}

// isolate gives a shared library a place in a folder where the linker and the
// loader find only what the rule declares.
func (r *rule) isolate(lib file) linked {
	if !r.platform().sharesLibraries() || !r.hasSymlinks() {
		return linked{file: lib, shared: true}
	}
	dir := r.binDir + importsDir + r.flatName()
	if r.Links[dir] == nil {
		r.Links[dir] = map[string]Link{}
	}
	names := []string{path.Base(lib.path)}
	if name := r.soname(lib); name != "" {
		names = append(names, name)
	}
	for i, name := range names {
		if _, taken := r.Links[dir][name]; !taken || i == 0 && path.Base(r.Links[dir][name].Target) != name {
			r.Links[dir][name] = Link{Target: lib.path}
			r.own(path.Join(dir, name))
		}
	}
	return linked{file: lib, shared: true, link: path.Join(dir, names[0])}
}
