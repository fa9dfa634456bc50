package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

// Tool is an identified tool.
type Tool struct {
	driver.Tool
	// Revision is that of the tool's driver.
	Revision int
	// Digest covers what the tool reports, and the content of its files, but
	// not where they are.
	Digest digest.Digest
	// Entries are the tool's files, and the symlinks that lead to them.
	Entries []files.Entry
	// Environment is a digest of the keyed variables that it was identified with.
	Environment digest.Digest

	source *source
}

// Open returns the tool's driver, which for a plugin starts it.
func (t *Tool) Open() (driver.Driver, error) { return t.source.open() }

type identification struct {
	once sync.Once
	tool *Tool
	err  error
}

// Identify says what the program at an absolute path is, when run with env. It
// returns driver.ErrNotMine if no driver knows it.
func (r *Registry) Identify(ctx context.Context, path string, env []string) (*Tool, error) {
	key := path + "\x00" + strings.Join(env, "\x00")
	r.mu.Lock()
	known := r.tools[key]
	if known == nil {
		known = &identification{}
		r.tools[key] = known
	}
	r.mu.Unlock()
	known.once.Do(func() { known.tool, known.err = r.identify(ctx, path, env) })
	return known.tool, known.err
}

func (r *Registry) identify(ctx context.Context, path string, env []string) (*Tool, error) {
	claimed, err := r.claimants(path)
	if err != nil {
		return nil, err
	}
	for _, s := range claimed {
		if tool, err := r.identifyBy(ctx, s, path, env); !errors.Is(err, driver.ErrNotMine) {
			return tool, err
		}
	}
	return nil, driver.ErrNotMine
}

func (r *Registry) identifyBy(ctx context.Context, s *source, path string, env []string) (*Tool, error) {
	key := digest.Of([]byte("tool identity 1\x00" + s.identity + "\x00" + path))
	recall := func(key digest.Digest) *Tool {
		if tool := (&Tool{source: s}); files.Recall(r.memo, key, tool) && r.isCurrent(tool, env) {
			return tool
		}
		return nil
	}
	if tool := recall(key); tool != nil {
		return tool, nil
	}
	if r.peers != nil {
		defer r.awaitPeer(ctx, key)()
		if tool := cmp.Or(recall(key), recall(wrapperKey(key, env))); tool != nil {
			return tool, nil
		}
	}
	d, err := s.open()
	if err != nil {
		return nil, err
	}
	answer, err := d.Identify(ctx, driver.IdentifyRequest{Path: path, Env: env})
	if err != nil {
		return nil, err
	}
	info, _ := s.info()
	tool := &Tool{Tool: answer, Revision: info.Revision, Environment: keyedDigest(answer, env), source: s}
	tool.Digest, tool.Entries = r.measure(answer)
	// What a wrapper does may depend on any variable.
	if answer.Wrapper == "" {
		// Without the memo the next build only asks again.
		_ = files.Remember(r.memo, key, tool)
	} else if r.peers != nil {
		_ = files.Remember(r.memo, wrapperKey(key, env), tool)
	}
	return tool, nil
}

func (r *Registry) isCurrent(tool *Tool, env []string) bool {
	if keyedDigest(tool.Tool, env) != tool.Environment {
		return false
	}
	for _, program := range tool.Programs {
		if program.OnPath {
			if path, _ := toolchain.LookPath(program.Name, filepath.Dir(tool.Path), toolchain.Setenv(env, tool.Env...)); path != program.Path {
				return false
			}
		}
	}
	_, entries := r.measure(tool.Tool)
	return slices.Equal(entries, tool.Entries)
}

func keyedDigest(tool driver.Tool, env []string) digest.Digest {
	keyed := toolchain.Select(env, tool.Variables.Keyed)
	slices.Sort(keyed)
	return digest.Of([]byte(strings.Join(keyed, "\x00")))
}

func (r *Registry) measure(tool driver.Tool) (digest.Digest, []files.Entry) {
	set := files.NewSet()
	set.Add(tool.Path, files.Content)
	for _, program := range tool.Programs {
		set.Add(program.Path, files.Content)
	}
	for _, file := range tool.Files {
		set.Add(file, files.Content)
	}
	entries := files.Entries(r.reader.Answer(set))
	var contents []string
	for _, entry := range entries {
		if entry.Kind == files.File {
			contents = append(contents, entry.Digest.String())
		}
	}
	slices.Sort(contents)
	return digest.Of([]byte(tool.Report + "\x00" + strings.Join(contents, ""))), entries
}

// Candidates lists the tools that the drivers find, the best of each role
// first. What a variable names comes before what was only searched for.
func (r *Registry) Candidates(ctx context.Context, env []string) ([]driver.Candidate, error) {
	var named, searched []driver.Candidate
	for _, s := range r.sources() {
		d, err := s.open()
		if err != nil {
			return nil, err
		}
		finder, ok := d.(driver.Finder)
		if !ok {
			continue
		}
		found, err := finder.Find(ctx, driver.FindRequest{Env: env})
		if err != nil && !errors.Is(err, driver.ErrUnsupported) {
			return nil, err
		}
		for _, candidate := range found {
			if strings.HasPrefix(candidate.Reason, "$") {
				named = append(named, candidate)
			} else {
				searched = append(searched, candidate)
			}
		}
	}
	return append(named, searched...), nil
}

// IdentifyCandidate is Identify for a tool that may be a link to a launcher.
func (r *Registry) IdentifyCandidate(ctx context.Context, candidate driver.Candidate, env []string) (*Tool, error) {
	path := candidate.Path
	if found, ok := Find(path, filepath.Dir(path), env); ok {
		path = found.Path
	}
	return r.Identify(ctx, path, env)
}

// ErrNoTool means that no driver found a tool for a role.
var ErrNoTool = errors.New("no tool found")

// Choose returns the best tool for a role.
func (r *Registry) Choose(ctx context.Context, role driver.Role, env []string) (*Tool, error) {
	candidates, err := r.Candidates(ctx, env)
	if err != nil {
		return nil, err
	}
	for _, candidate := range candidates {
		if candidate.Role != role {
			continue
		}
		if tool, err := r.IdentifyCandidate(ctx, candidate, env); !errors.Is(err, driver.ErrNotMine) {
			return tool, err
		}
	}
	return nil, fmt.Errorf("%w for the role %s", ErrNoTool, role)
}

// Locked is the tool as a lock names it.
func (t *Tool) Locked() toolchain.LockedTool {
	locked := toolchain.LockedTool{
		Name: filepath.Base(t.Path), Family: t.Family, Version: t.Version, Target: t.Target,
		Digest: t.Digest.String(), Files: map[string]string{},
	}
	for _, entry := range t.Entries {
		if entry.Kind == files.File {
			locked.Files[filepath.Base(entry.Path)] = entry.Digest.String()
		}
	}
	return locked
}
