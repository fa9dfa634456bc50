package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/cli/format"
	"github.com/saggar-build/saggar/internal/inspect/compdb"
)

// printRecordedCompdb is compdb for a folder with no graph, which noGraph says.
func printRecordedCompdb(dir string, noGraph error) error {
	settings, err := config.Load(dir)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return err
	}
	db, err := compdb.Read(settings.Home, dir)
	if err != nil {
		return err
	}
	if len(db.Entries) == 0 {
		return fmt.Errorf("no compile of this folder is on record, and %w", noGraph)
	}
	if db.Lost != "" {
		fmt.Fprintf(os.Stderr, "saggar: warning: the installer has deleted %q; for headers that stay, build with --no-build-isolation\n", db.Lost)
	}
	return format.JSON(os.Stdout, db.Entries)
}
