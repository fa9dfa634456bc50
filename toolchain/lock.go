package toolchain

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/saggar-build/saggar/toolchain/plaintext"
)

// LockName is the name of the file that pins a project's tools.
const LockName = "saggar.lock"

const (
	lockVersion = 1
	maxLockSize = 1 << 20
)

// Lock names the only tools that a project may be built with.
type Lock struct {
	// Path is the file that the lock was read from, or is to be written to.
	Path    string       `toml:"-"`
	Version int          `toml:"version"`
	Tools   []LockedTool `toml:"tool"`
}

// LockedTool is a tool's identity, without the place where it is installed.
type LockedTool struct {
	// Name is the program's base name.
	Name    string `toml:"name"`
	Family  string `toml:"family"`
	Version string `toml:"version"`
	Target  string `toml:"target,omitempty"`
	// Digest decides whether a tool is this one. The rest explains why not.
	Digest string `toml:"digest"`
	// Files maps the base names of the tool's files to their SHA-256.
	Files map[string]string `toml:"files"`
}

// FindLock reads the nearest lock at or above dir. It returns nil if there is none.
func FindLock(dir string) (*Lock, error) {
	path, _ := FindProjectFile(dir, LockName)
	if path == "" {
		return nil, nil
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxLockSize {
		return nil, fmt.Errorf("%s: a lock may be at most %d bytes", path, maxLockSize)
	}
	return readLock(path)
}

func readLock(path string) (*Lock, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lock := &Lock{Path: path}
	err = toml.Unmarshal(plaintext.ToUTF8(data), lock)
	var syntax *toml.DecodeError
	switch {
	case errors.As(err, &syntax):
		line, _ := syntax.Position()
		return nil, fmt.Errorf("%s:%d: %s", path, line, strings.TrimPrefix(syntax.Error(), "toml: "))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case lock.Version != lockVersion:
		return nil, fmt.Errorf("%s: it has version %d, and this Saggar reads version %d", path, lock.Version, lockVersion)
	}
	return lock, nil
}

// Write replaces the file at l.Path, all at once.
func (l *Lock) Write() error {
	l.Version = lockVersion
	data, err := toml.Marshal(l)
	if err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(l.Path), ".saggar-"+rand.Text()+".tmp")
	defer os.Remove(temporary)
	err = os.WriteFile(temporary, append([]byte("# Written by `saggar toolchain lock`.\n"), data...), 0o666)
	if err == nil {
		err = os.Rename(temporary, l.Path)
	}
	if failed := (*fs.PathError)(nil); errors.As(err, &failed) {
		return fmt.Errorf("cannot write %s: %w", l.Path, failed.Err)
	}
	return err
}

// Allows reports whether the lock has a tool with that digest.
func (l *Lock) Allows(digest string) bool {
	return slices.ContainsFunc(l.Tools, func(t LockedTool) bool { return t.Digest == digest })
}

// Check returns an error that says how a tool differs from the lock, if it does.
func (l *Lock) Check(tool LockedTool) error {
	if l.Allows(tool.Digest) {
		return nil
	}
	differences := []string{fmt.Sprintf("the lock has no %s", tool.Family)}
	nearest := slices.IndexFunc(l.Tools, func(t LockedTool) bool { return t.Name == tool.Name })
	if nearest < 0 {
		nearest = slices.IndexFunc(l.Tools, func(t LockedTool) bool { return t.Family == tool.Family })
	}
	if nearest >= 0 {
		differences = tool.differences(l.Tools[nearest])
	}
	return fmt.Errorf("%s %s does not match %s: %s. Use the locked toolchain, or run 'saggar toolchain lock' to accept this one",
		tool.Name, tool.Version, l.Path, strings.Join(differences, "; "))
}

func (t LockedTool) differences(locked LockedTool) []string {
	var differences []string
	for _, field := range [][3]string{{"family", t.Family, locked.Family}, {"version", t.Version, locked.Version}, {"target", t.Target, locked.Target}} {
		if field[1] != field[2] {
			differences = append(differences, fmt.Sprintf("its %s is %s, not %s", field[0], field[1], field[2]))
		}
	}
	both := maps.Clone(t.Files)
	maps.Copy(both, locked.Files)
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(both)) {
		if t.Files[name] != locked.Files[name] {
			changed = append(changed, name)
		}
	}
	if len(changed) > 0 {
		differences = append(differences, "these files differ: "+strings.Join(changed, ", "))
	}
	if differences == nil {
		return []string{"it describes itself differently"}
	}
	return differences
}
