package replay

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
)

// chooseTools finds this machine's tools for a bundle's step, and says how they
// differ from the ones that it was made with.
func (r *replayer) chooseTools(ctx context.Context) {
	if r.Whole {
		var folders []string
		for path := range r.ToolFiles() {
			if IsSharedLibrary(path) && files.Lstat(path).Kind == files.Absent {
				folders = append(folders, filepath.Dir(path))
			}
		}
		slices.Sort(folders)
		r.extend("LD_LIBRARY_PATH", slices.Compact(folders)...)
		return
	}
	for i, tool := range r.Tools[:min(len(r.Tools), len(r.Commands))] {
		if r.isIntact(tool) {
			continue
		}
		path, err := r.find(r.Commands[i].Path)
		if err != nil {
			path, err = r.find(filepath.Base(r.Commands[i].Path))
		}
		here := "there is none here; name one with --compiler"
		if err == nil {
			r.useProgram(i, path)
			here = "here it is " + path
			if found, err := r.drivers.Identify(ctx, path, os.Environ()); err == nil && found.Digest == tool.Digest {
				continue
			} else if err == nil {
				here = "here it is " + describe(found.Family, found.Version, path, found.Digest.Short())
			}
		}
		r.otherTools = true
		r.Say(fmt.Sprintf("the toolchain differs: the bundle was made with %s; %s", describe(tool.Family, tool.Version, tool.Path, tool.Digest.Short()), here))
	}
}

func (r *replayer) isIntact(tool record.Tool) bool {
	return len(tool.Files) > 0 && !slices.ContainsFunc(tool.Files, func(file files.Entry) bool { return r.reader.Look(file.Probe).Entry != file })
}

func describe(family, version, path, identity string) string {
	return fmt.Sprintf("%s %s (%s, identity %s)", family, version, path, identity)
}
