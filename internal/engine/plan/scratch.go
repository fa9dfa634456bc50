package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// NewScratch makes a step's private temporary folder, and returns its real path.
func (p *Planner) NewScratch() (string, error) {
	scratch, err := os.MkdirTemp("", "saggar-")
	if err != nil {
		// Compilers too turn to the current folder when TMPDIR is unusable.
		if scratch, err = os.MkdirTemp(p.Dir, ".saggar_tmp-"); err != nil {
			return "", err
		}
	}
	if scratch, err = filepath.Abs(scratch); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(scratch)
}

// InScratch puts a real folder in place of driver.Scratch.
func InScratch(texts []string, scratch string) []string {
	replaced := make([]string, len(texts))
	for i, text := range texts {
		replaced[i] = strings.ReplaceAll(text, driver.Scratch, scratch)
	}
	return replaced
}

// Place is InScratch for a driver's plan.
func Place(plan driver.Plan, scratch string) driver.Plan {
	plan.Args, plan.Env, plan.Files = InScratch(plan.Args, scratch), InScratch(plan.Env, scratch), slices.Clone(plan.Files)
	for i, file := range plan.Files {
		both := InScratch([]string{file.Path, string(file.Content)}, scratch)
		plan.Files[i] = driver.File{Path: both[0], Content: []byte(both[1])}
	}
	return plan
}

// WriteFiles writes the files of a plan that has been placed.
func WriteFiles(files []driver.File) error {
	for _, file := range files {
		if err := os.WriteFile(file.Path, file.Content, 0o600); err != nil {
			return err
		}
	}
	return nil
}
