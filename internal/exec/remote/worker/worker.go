package worker

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/exec/action"
	"github.com/saggar-build/saggar/internal/exec/sandbox"
	"github.com/saggar-build/saggar/internal/store/transfer"
)

// Init must come early in main. In a process that a worker started, it does the
// Job and exits. Only success exits with 0, so that servers keep no failure.
func Init() {
	if len(os.Args) != 2 || os.Args[1] != Role {
		return
	}
	report, err := work()
	if err == nil {
		err = os.WriteFile(ReportPath, transfer.Compress(report.Encode()), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	if report.ExitCode != 0 {
		os.Exit(1)
	}
	os.Exit(0)
}

func work() (*Report, error) {
	data, err := os.ReadFile(JobPath)
	if err != nil {
		return nil, err
	}
	job, err := DecodeJob(data)
	if err != nil {
		return nil, err
	}
	root, err := filepath.Abs(Root)
	if err != nil {
		return nil, err
	}
	if err := job.complete(root); err != nil {
		return nil, err
	}
	outcome, err := sandbox.ExecuteRooted(root, &action.Action{Commands: []action.Command{job.Command}, Env: job.Env})
	if err != nil {
		return nil, err
	}
	defer outcome.Output.Close()
	printed, whole := outcome.Output.Bytes()
	if !outcome.Observed || !whole {
		return nil, errors.New("the command could not be observed, or printed too much")
	}
	report := &Report{ExitCode: outcome.ExitCode, Printed: printed, CPU: outcome.CPU, PeakMemory: outcome.PeakMemory}
	for _, access := range outcome.Accesses {
		switch {
		case files.Within(access.Path, Scratch):
		case access.Use&action.Written == 0:
			report.Accesses = append(report.Accesses, access)
		case files.Lstat(root+access.Path).Kind != files.Absent:
			report.Left = append(report.Left, access.Path)
		}
	}
	for _, pattern := range job.Keep {
		entries, _ := os.ReadDir(root + Scratch)
		for _, entry := range entries {
			if matched, _ := filepath.Match(pattern, entry.Name()); matched && outcome.ExitCode == 0 {
				content, err := os.ReadFile(filepath.Join(root, Scratch, entry.Name()))
				if err != nil {
					return nil, err
				}
				report.Kept = append(report.Kept, driver.File{Path: entry.Name(), Content: content})
			}
		}
	}
	return report, nil
}

// complete adds to the tree what the server did not lay out.
func (j *Job) complete(root string) (err error) {
	for _, folder := range append(j.Folders, Scratch) {
		err = cmp.Or(err, os.MkdirAll(root+folder, 0o777))
	}
	for _, date := range j.Dates {
		err = cmp.Or(err, redate(root+date.Path, time.Unix(0, date.Modified)))
	}
	for _, link := range j.Links {
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(root+link.Path), 0o777), os.Symlink(string(link.Content), root+link.Path))
	}
	return err
}

// redate makes a copy, since the file may be a hard link into the worker's cache.
func redate(path string, modified time.Time) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return cmp.Or(os.WriteFile(path, content, info.Mode().Perm()), os.Chtimes(path, modified, modified))
}
