package backup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

// lastWrites is how long after the last heartbeat a step may still have written.
const lastWrites = 4 * heartbeat

// Recover puts back the files of the Stores in root that were never closed, and
// says what it did. Their copies stay until Release. The caller holds the build
// folder's lock. On an error, the rest is left for the next call.
func Recover(root string, say func(line string)) error {
	for _, j := range readJournals(root, journalName) {
		say("putting back the files that an interrupted saggar verify had set aside")
		died := files.Lstat(j.path).Modified
		// A file that was copied and then moved has to be back before its copy is compared.
		for _, e := range slices.Backward(j.entries) {
			if err := e.recover(died, say); err != nil {
				return fmt.Errorf("putting back %s, which saggar verify keeps as %s: %w", e.path, e.place, err)
			}
		}
		if err := markRestored(filepath.Dir(j.path)); err != nil {
			return err
		}
	}
	return nil
}

// Release follows a build of targets that succeeded. An unfinished verification
// makes that build run steps again, over any hand edits in their outputs. So a copy
// that now differs is kept for good, and the rest go once all those steps have run.
func Release(root string, targets []string, say func(line string)) {
	for _, j := range readJournals(root, restoredName) {
		done := j.targets == targetsLine(targets)
		for _, e := range j.entries {
			if !e.copied || files.Lstat(e.place).Kind == files.Absent {
				continue
			}
			if kept := e.place + ".before"; !sameContent(e.path, e.place) && os.Rename(e.place, kept) == nil {
				say(fmt.Sprintf("%q is no longer as saggar verify found it; that version is kept as %q", e.path, kept))
			} else if done {
				_ = os.Remove(e.place)
			}
		}
		if dir := filepath.Dir(j.path); done {
			// The folders stay if a version is kept in them.
			for _, path := range []string{j.path, dir, filepath.Dir(dir)} {
				_ = os.Remove(path)
			}
		}
	}
}

func markRestored(dir string) error {
	_ = os.RemoveAll(filepath.Join(dir, scratchName))
	return os.Rename(filepath.Join(dir, journalName), filepath.Join(dir, restoredName))
}

type journal struct {
	path, targets string
	entries       []entry
}

type entry struct {
	copied      bool
	path, place string
	// spare is the copy, if any, of a file that was then moved. Release tells of that.
	spare string
}

// readJournals returns those of root's Stores that have a name.
func readJournals(root, name string) (journals []journal) {
	stores, _ := os.ReadDir(filepath.Join(root, folderName))
	for _, store := range stores {
		root, _ := filepath.Abs(root)
		j := journal{path: filepath.Join(root, folderName, store.Name(), name)}
		text, _ := os.ReadFile(j.path)
		lines := slices.Collect(strings.Lines(string(text)))
		if len(lines) < 2 || lines[0] != journalHeader {
			continue
		}
		copies := map[string]string{}
		for _, line := range lines[2:] {
			var e entry
			if _, err := fmt.Sscanf(line, entryFormat, &e.copied, &e.path, &e.place); err == nil {
				e.path, e.place = toolchain.Abs(root, e.path), toolchain.Abs(root, e.place)
				if e.spare = copies[e.path]; e.copied {
					copies[e.path] = e.place
				}
				j.entries = append(j.entries, e)
			}
		}
		j.targets = lines[1]
		journals = append(journals, j)
	}
	return journals
}

// recover chooses between the backup and what is in its place now. The other one
// is kept too, unless it is the same, or sure to be a repeated step's output.
func (e entry) recover(died int64, say func(line string)) error {
	if _, err := os.Lstat(e.place); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	now := files.Lstat(e.path)
	age := time.Duration(max(now.Modified, now.Changed) - died)
	// What is later is the work of the user, or of another build, and stays.
	switch later := age > lastWrites; {
	case now.Kind == files.Absent, !e.copied && age < 0 && now.Kind != files.Folder:
	case e.copied && (later || sameContent(e.path, e.place)):
		return nil
	case sameContent(e.path, e.place):
		if later {
			return os.Remove(e.place)
		}
	case later:
		if e.spare != "" && sameContent(e.place, e.spare) {
			return os.Remove(e.place)
		}
		say(fmt.Sprintf("%q has been written since, and stays; the earlier version is kept as %q", e.path, e.place))
		return nil
	default:
		other := e.place + ".interrupted"
		if err := move(e.path, other); err != nil {
			return err
		}
		say(fmt.Sprintf("what was in the place of %q is kept as %q", e.path, other))
	}
	restore := move
	if e.copied {
		restore = copyOver
	}
	return disk.InFolder(e.path, func() error { return restore(e.place, e.path) })
}

// move renames, or copies to another file system.
func move(from, to string) error {
	if os.Rename(from, to) == nil {
		return nil
	}
	if err := copyOver(from, to); err != nil {
		return err
	}
	return os.Remove(from)
}

func sameContent(a, b string) bool {
	reader := files.NewReader(nil)
	first, second := reader.Look(files.Probe{Path: a, Query: files.Content}), reader.Look(files.Probe{Path: b, Query: files.Content})
	return first.Kind == second.Kind && first.Digest == second.Digest && !first.Digest.IsZero()
}
