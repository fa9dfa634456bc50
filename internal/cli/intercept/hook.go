package intercept

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/python"
)

// installHook returns the folder for PYTHONPATH. The package gets another name, so
// that it never stands in for an installed one.
func installHook(parent string) (string, error) {
	return install(parent, python.Files, [2]string{"saggar", "_saggar_run"}, [2]string{"hook", "."})
}

// install copies embedded folders, each from one name to another. The folder that
// it returns is named after its content, so that versions of Saggar can share a home,
// and is mended if it is damaged.
func install(parent string, from embed.FS, folders ...[2]string) (string, error) {
	type file struct {
		name    string
		content []byte
	}
	var wanted []file
	sum := sha256.New()
	for _, folder := range folders {
		names, _ := fs.Glob(from, folder[0]+"/*")
		for _, name := range names {
			content, _ := from.ReadFile(name)
			wanted = append(wanted, file{filepath.Join(folder[1], path.Base(name)), content})
			fmt.Fprintf(sum, "%s %d %s", name, len(content), content)
		}
	}
	dir := filepath.Join(parent, fmt.Sprintf("%.8x", sum.Sum(nil)))
	for _, f := range wanted {
		target := filepath.Join(dir, f.name)
		if old, err := os.ReadFile(target); err != nil || string(old) != string(f.content) {
			if err := disk.Replace(target, parent, f.content); err != nil {
				return "", err
			}
		}
	}
	return dir, nil
}
