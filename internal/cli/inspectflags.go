package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/terminal"
	"github.com/saggar-build/saggar/internal/cli/format"
	"github.com/saggar-build/saggar/internal/cli/progress"
	"github.com/saggar-build/saggar/internal/store/record"
)

// inspectFlags holds the flags of every command that reads Saggar's home.
type inspectFlags struct {
	dir  string
	json bool
}

func (r *inspectFlags) addFlags(cmd *cobra.Command) {
	addFolderFlag(cmd, &r.dir)
	addJSONFlag(cmd, &r.json)
}

// settings loads the folder's settings. The folder need not exist, since records
// outlive build folders.
func (r *inspectFlags) settings() (config.Settings, error) {
	settings, err := config.Load(r.dir)
	if err == nil && settings.Home == "" {
		err = disk.ErrNoHome
	}
	return settings, err
}

func (r *inspectFlags) history() (*record.History, error) {
	settings, err := r.settings()
	if err != nil {
		return nil, err
	}
	dir := r.dir
	// The user may still be in a folder that has been deleted.
	if _, err := os.Getwd(); err != nil && !filepath.IsAbs(dir) {
		dir = filepath.Join(os.Getenv("PWD"), dir)
	}
	return record.OpenHistory(settings.Home, dir)
}

func (r *inspectFlags) print(cmd *cobra.Command, v format.View) error {
	if r.json {
		return format.JSON(cmd.OutOrStdout(), v.JSON())
	}
	mode := terminal.Plain
	if progress.DetectTerminal(os.Stdout).Color {
		mode = terminal.Colours
	}
	return format.Print(cmd.OutOrStdout(), v, mode)
}

// warnOtherFolder warns a person that the answer is about another folder.
func (r *inspectFlags) warnOtherFolder(history *record.History, build record.Build) {
	if !r.json && !history.IsHere(build) {
		fmt.Fprintf(os.Stderr, "saggar: this is from a build in another folder, %q\n", build.Dir)
	}
}

// completedBuilds is how far back the completion of a step looks.
const completedBuilds = 20

// completeStep offers the outputs and sources of this folder's recent builds.
func (r *inspectFlags) completeStep(_ *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	history, err := r.history()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	unsafe := func(name string) bool { return terminal.Escape(name) != name }
	return slices.DeleteFunc(history.Names(prefix, completedBuilds), unsafe), cobra.ShellCompDirectiveNoFileComp
}

// save writes a file about a build, if a path was given, and says so.
func (r *inspectFlags) save(cmd *cobra.Command, id, path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	if err := writeFile(path, content.Bytes()); err != nil {
		return err
	}
	if !r.json && path != standardOutput {
		fmt.Fprintf(cmd.OutOrStdout(), "saggar: wrote %s, from build %s\n", path, id)
	}
	return nil
}

// standardOutput is the file name that means standard output.
const standardOutput = "-"

func writeFile(path string, content []byte) error {
	if path == standardOutput {
		if term.IsTerminal(int(os.Stdout.Fd())) {
			content = []byte(terminal.Escape(string(content)))
		}
		_, err := os.Stdout.Write(content)
		return err
	}
	return fileError("write", path, os.WriteFile(path, content, 0o666))
}

// fileError rewrites a file's error to name the path that the user gave, and not the
// system call or a temporary name.
func fileError(verb, path string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot %s %s: %w", verb, path, failed.Err)
	}
	return err
}
