package diagnose

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/shell"
	"github.com/saggar-build/saggar/internal/store/record"
)

// suggestSymlink makes the remedy exact for a library that is installed without
// the plain name that linkers look for, as those in NVIDIA's wheels are. The
// system's libraries get that name from their development packages instead.
func (c *Cause) suggestSymlink(step *record.Step) {
	for _, input := range step.Inputs {
		if input.Kind != files.Absent || filepath.Base(input.Path) != c.Library || files.IsSystem(input.Path) {
			continue
		}
		folder := filepath.Dir(input.Path)
		if found, _ := fs.Glob(os.DirFS(folder), c.Library+".[0-9]*"); len(found) > 0 {
			c.Meaning = found[0] + " is installed, but not the " + c.Library + " that the linker looks for"
			c.Remedy = shell.QuotePOSIX("ln", "-s", found[0], input.Path)
			return
		}
	}
}
