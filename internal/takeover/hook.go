package takeover

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"

	"github.com/saggar-build/saggar/internal/disk"
	"github.com/saggar-build/saggar/python"
)

// installNinja puts the program in dir under ninja's names, and returns one.
func installNinja(dir, self string) (ninja string, err error) {
	// Older versions of CMake prefer a ninja-build anywhere on PATH.
	for _, name := range []string{"ninja-build", "ninja"} {
		if ninja = filepath.Join(dir, name); runtime.GOOS == "windows" {
			ninja += ".exe"
		}
		if err := installProgram(self, ninja); err != nil {
			return "", err
		}
	}
	return ninja, nil
}

// installProgram avoids a symlink, which would dangle once the environment that
// holds the program is removed, unless the home does not let programs run.
func installProgram(self, target string) error {
	source, err := os.Stat(self)
	if err != nil {
		return err
	}
	if old, err := os.Stat(target); err == nil && old.Size() == source.Size() && old.ModTime().Equal(source.ModTime()) {
		return nil
	}
	temp := disk.TempPath(filepath.Dir(target))
	defer os.Remove(temp)
	if disk.InFolder(temp, func() error { return os.Link(self, temp) }) != nil {
		if err := disk.Copy(self, temp); err != nil {
			return err
		}
	}
	if _, err := exec.LookPath(temp); err != nil && runtime.GOOS != "windows" {
		_ = os.Remove(temp)
		if err := os.Symlink(self, temp); err != nil {
			return err
		}
	}
	return os.Rename(temp, target)
}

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
