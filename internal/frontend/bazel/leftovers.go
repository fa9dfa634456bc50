package bazel

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/frontend/bazel/label"
	"github.com/saggar-build/saggar/internal/frontend/bazel/workspace"
)

// The list of outputs gives the rule of each file that builds in this workspace
// have made or set out to make. It is the header and then a map, in gob.
const (
	outputsFile   = ".saggar_outputs"
	outputsHeader = "saggar outputs 1\n"
)

// owner is the rule that makes an output.
type owner struct {
	Label label.Label
	Kind  string
	// Declared is set if the rule's out or outs names the file.
	Declared bool
}

// removeLeftovers removes the outputs that no rule makes any more, since a
// command could still come upon them. It leaves those of rules that were merely
// not asked for, and any file that is not on the list.
func (l *loader) removeLeftovers(ctx context.Context) error {
	dir := filepath.Join(l.Root, workspace.OutputDir)
	before := readOutputs(filepath.Join(dir, outputsFile))
	outputs := maps.Clone(before)
	for output, rule := range l.analysis.Owners {
		outputs[output] = owner{rule.Label, rule.Kind, len(rule.Outputs) > 0}
	}
	// What is evaluated from here on is not part of this build.
	l.workspace.Messages = io.Discard
	for _, output := range slices.Sorted(maps.Keys(before)) {
		if l.analysis.Owners[output] != nil || l.stillMakes(before[output], output) || l.DryRun {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := removeOutput(dir, output, before[output].Declared); err != nil {
			return fmt.Errorf("cannot remove %s, which %s no longer makes: %w", output, before[output].Label, err)
		}
		delete(outputs, output)
	}
	if l.DryRun || maps.Equal(before, outputs) {
		return nil
	}
	data := bytes.NewBufferString(outputsHeader)
	if err := errors.Join(gob.NewEncoder(data).Encode(outputs), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	return disk.Replace(filepath.Join(dir, outputsFile), dir, data.Bytes())
}

// readOutputs takes a list that is missing or damaged for an empty one.
func readOutputs(path string) map[string]owner {
	outputs := map[string]owner{}
	data, _ := os.ReadFile(path)
	if data, ok := bytes.CutPrefix(data, []byte(outputsHeader)); !ok || gob.NewDecoder(bytes.NewReader(data)).Decode(&outputs) != nil {
		clear(outputs)
	}
	return outputs
}

// stillMakes decides about an output that this build's targets do not make.
func (l *loader) stillMakes(o owner, output string) bool {
	// A module for each Python may lie side by side.
	if l.analysis.Analyzed(o.Label, output) && o.Kind != "py_extension" {
		return false
	}
	// Only generated sources are worth the evaluation of another package.
	if !o.Declared && o.Kind != "proto_library" && l.workspace.IsUnread(o.Label) {
		return true
	}
	pkg, err := l.workspace.Package(o.Label)
	if err != nil {
		return false
	}
	rule := pkg.Rule(o.Label.Name)
	if rule == nil || rule.Label != o.Label || rule.Kind != o.Kind {
		return false
	}
	return !o.Declared || rule.Definition != nil || slices.ContainsFunc(rule.Outputs, func(name string) bool { return l.analysis.IsOutput(o.Label.Sibling(name), output) })
}

// removeOutput removes a file, and the folders that this leaves empty. It cannot
// be led out of dir.
func removeOutput(dir, output string, mayBeFolder bool) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name := strings.TrimPrefix(output, workspace.OutputDir+"/")
	// What cannot be reached from here is gone, or is not what the build made.
	if info, err := root.Lstat(name); err != nil || info.IsDir() && !mayBeFolder {
		return nil //nolint:nilerr // See above.
	}
	err = root.RemoveAll(name)
	for name = path.Dir(name); err == nil && name != "." && root.Remove(name) == nil; {
		name = path.Dir(name)
	}
	return err
}
