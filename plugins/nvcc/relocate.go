package nvcc

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// deviceCodeRelocates reports whether the roots can be kept out of what the
// toolkit's own programs write. The host's driver answers for the rest.
func (w *work) deviceCodeRelocates(roots []driver.Root) bool {
	embeds := slices.ContainsFunc(w.arguments, func(a argument) bool { return a.effect == embedsPaths })
	if len(roots) == 0 || len(w.sources) > 1 || embeds || w.usesLTO() {
		return false
	}
	// nvlink records its library folders in the device code.
	folders := strings.Join(w.libraryDirs(), "\x00")
	return !w.linksDeviceCode() || withRootNames(folders, roots) == folders
}

// withRootNames replaces each root in text with its name, innermost first.
func withRootNames(text string, roots []driver.Root) string {
	var pairs []string
	for _, root := range slices.Backward(roots) {
		pairs = append(pairs, root.Path, root.Name)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// renameSource overrides the real path that nvcc gives both front ends. They
// hash it into the names of anonymous namespaces and of relocatable device
// code, where no prefix map reaches.
func (p *planner) renameSource() error {
	if !p.hasCUDASource() {
		return nil
	}
	path := withRootNames(toolchain.Abs(p.dir, p.sources[0].path), p.req.Roots)
	for _, frontEnd := range []string{"-Xcudafe", "-Xcicc"} {
		option, err := p.pass(frontEnd, "--orig_src_path_name="+path)
		if err != nil {
			return err
		}
		p.last = append(p.last, option)
	}
	return nil
}

// leakedRoot returns a root that is in a relocated compile's result after all,
// or "". The front ends evaluate __builtin_FILE and std::source_location
// themselves, without the maps. An object's device code may be compressed, so
// this reads the PTX that it was made from, where strings are lists of bytes.
func (w *work) leakedRoot(scratch string) string {
	flags, _ := w.hostFlags()
	files := append(inFolder(scratch, ".ptx"), toolchain.Abs(w.dir, w.output(w.sources[0])))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		for _, flag := range flags {
			mapping, ok := strings.CutPrefix(flag, "-ffile-prefix-map=")
			root, name, _ := strings.Cut(mapping, "=")
			prefix := root + "/"
			if ok && !strings.Contains(name+"/", prefix) && filepath.IsAbs(root) &&
				(bytes.Contains(content, []byte(prefix)) || bytes.Contains(content, asPTXBytes(prefix))) {
				return root
			}
		}
	}
	return ""
}

func asPTXBytes(text string) []byte {
	var list []byte
	for _, b := range []byte(text) {
		list = append(strconv.AppendInt(list, int64(b), 10), ", "...)
	}
	return list
}
