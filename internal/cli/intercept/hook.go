package intercept

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/python"
)

// hookFolders says where each embedded folder goes. The package gets another
// name, so that it never stands in for an installed one.
func hookFolders() [][2]string { return [][2]string{{"saggar", "_saggar_run"}, {"hook", "."}} }

// installHook returns the folder for PYTHONPATH. It is named after its content,
// so that versions of Saggar can share a home, and is mended if it is damaged.
func installHook(parent string) (string, error) {
	type file struct {
		name    string
		content []byte
	}
	var wanted []file
	sum := sha256.New()
	for _, folder := range hookFolders() {
		names, _ := fs.Glob(python.Files, folder[0]+"/*")
		for _, name := range names {
			content, _ := python.Files.ReadFile(name)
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
