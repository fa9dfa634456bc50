package remoteexec

import (
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/footprint"
	"github.com/saggar-build/saggar/internal/engine/plan"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/remote"
	"github.com/saggar-build/saggar/internal/exec/remote/worker"
	"github.com/saggar-build/saggar/internal/store/cache"
	"github.com/saggar-build/saggar/internal/store/transfer"
)

// inputTree is the part of this machine's files that goes to a worker, by real path.
// Only this machine decides what that is: no word of a server's adds to it.
type inputTree map[string]files.FileState

// readTree reads what is at the probes' paths, and the symlinks on the way.
func readTree(n *plan.Node, probes []files.Probe) inputTree {
	set := files.NewSet()
	for _, probe := range probes {
		path := set.Add(probe.Path, probe.Query)
		if probe.Query == files.Names {
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				set.Add(filepath.Join(path, entry.Name()), files.Presence)
			}
		}
	}
	for _, output := range n.Outputs {
		set.Remove(output.Path)
	}
	tree := inputTree{}
	for _, seen := range n.Planner.Reader.Answer(set) {
		if seen.Kind != files.Absent && seen.Kind != files.Other && !isKernels(seen.Path) {
			tree[seen.Path] = seen
		}
	}
	return tree
}

func isKernels(path string) bool { return path != footprint.LoaderCache && footprint.IsUntracked(path) }

func fileContent(seen files.FileState, path string) transfer.Content {
	return transfer.Content{
		Blob: cache.Blob{Digest: seen.Digest, Size: seen.Stamp.Size},
		Open: func() (io.ReadCloser, error) { return os.Open(path) },
	}
}

// addTo returns the files as inputs, and adds the rest to the job. A file of which
// only the presence matters goes empty.
func (tree inputTree) addTo(job *worker.Job, dated bool) []remote.Input {
	var inputs []remote.Input
	twins := map[digest.Digest][]files.FileState{}
	for _, path := range slices.Sorted(maps.Keys(tree)) {
		switch seen := tree[path]; {
		case seen.Kind == files.Folder:
			job.Folders = append(job.Folders, path)
		case seen.Kind == files.Symlink:
			target, _ := os.Readlink(path)
			job.Links = append(job.Links, driver.File{Path: path, Content: []byte(target)})
		case seen.Query == files.Presence:
			inputs = append(inputs, remote.Input{Path: worker.Root + path, Content: transfer.ContentOf(nil), Executable: seen.Stamp.Executable})
		default:
			inputs = append(inputs, remote.Input{Path: worker.Root + path, Content: fileContent(seen, path), Executable: seen.Stamp.Executable})
			twins[seen.Digest] = append(twins[seen.Digest], seen)
		}
	}
	// Workers give equal files one inode, or one time, and compilers go by those to
	// tell whether a header is one that they have seen. Only which times are equal
	// matters, and the true ones would differ between checkouts.
	for _, same := range twins {
		for _, seen := range same {
			if dated && seen.Stamp.Size < maxDated {
				job.Dates = append(job.Dates, worker.Date{Path: seen.Path, Modified: seen.Stamp.Modified})
			} else if len(same) > 1 {
				second := func(s files.FileState) int64 { return s.Stamp.Modified / int64(time.Second) }
				rank := slices.IndexFunc(same, func(other files.FileState) bool { return second(other) == second(seen) })
				job.Dates = append(job.Dates, worker.Date{Path: seen.Path, Modified: int64(rank+1) * int64(time.Second)})
			}
		}
	}
	slices.SortFunc(job.Dates, func(a, b worker.Date) int { return cmp.Compare(a.Path, b.Path) })
	return inputs
}

// maxDated spares a worker the copying of programs, whose times no output holds.
const maxDated = 16 << 20

// lacks returns the paths at which a command on a worker did not see what it would
// have seen here. If there are none, it did all that it would have done here.
func lacks(n *plan.Node, tree inputTree, accesses []action.Access) []string {
	var lacking []string
	var unfound []files.Probe
	set := files.NewSetIn(n.Dir)
	for _, access := range accesses {
		if !access.Found {
			unfound = append(unfound, files.Probe{Path: access.Path})
			continue
		}
		query := footprint.QueryFor(n, access)
		// A compiler may open a folder that has a header's name.
		if path := set.Add(access.Path, query); tree[path].Query < query && (query == files.Names || files.Lstat(path).Kind != files.Folder) {
			lacking = append(lacking, access.Path)
		}
	}
	for _, seen := range n.Planner.Reader.LookAll(unfound) {
		if seen.Kind == files.Absent {
			continue
		}
		// An output that is here is the standby's.
		if path := set.Add(seen.Path, files.Presence); files.Lstat(path).Kind != files.Absent && n.Output(path) == nil {
			lacking = append(lacking, seen.Path)
		}
	}
	return lacking
}
