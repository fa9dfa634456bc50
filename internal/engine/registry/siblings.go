package registry

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// WithSiblings adds to tools the others of the same toolchains: the programs
// beside them that have the same driver and version, as ranlib beside ar. Each
// identity is listed once.
func (r *Registry) WithSiblings(ctx context.Context, tools []*Tool, env []string) []*Tool {
	var all []*Tool
	add := func(tool *Tool) {
		if !slices.ContainsFunc(all, func(t *Tool) bool { return t.Digest == tool.Digest }) {
			all = append(all, tool)
		}
	}
	var folders []string
	for _, tool := range tools {
		add(tool)
		folders = append(folders, filepath.Dir(tool.Path))
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if claimed, _ := r.Claims(entry.Name()); !claimed {
				continue
			}
			found, ok := Find(filepath.Join(folder, entry.Name()), folder, env)
			if !ok {
				continue
			}
			sibling, err := r.Identify(ctx, found.Path, env)
			if err == nil && slices.ContainsFunc(tools, func(t *Tool) bool { return t.Driver == sibling.Driver && t.Version == sibling.Version }) {
				add(sibling)
			}
		}
	}
	return all
}
