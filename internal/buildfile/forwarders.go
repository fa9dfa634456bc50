package buildfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// writeForwarders makes each folder hold exactly the given files. One that is
// already right is left alone, so nothing is recompiled; one that is no longer
// wanted could hide another header, and is removed.
func writeForwarders(root string, folders map[string]map[string]string) error {
	for folder, contents := range folders {
		dir := filepath.Join(root, folder)
		err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if _, wanted := contents[name]; err != nil || wanted || entry.IsDir() {
				return err
			}
			return os.Remove(filepath.Join(dir, name))
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for name, content := range contents {
			if err := writeIfChanged(filepath.Join(dir, name), content); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeIfChanged(path, content string) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == content {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o666)
}
