package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/base/version"
	"github.com/saggar-build/saggar/internal/engine/solve"
	"github.com/saggar-build/saggar/toolchain"
)

const pluginPrefix = "saggar-driver-"

// Registry holds the drivers. It starts a plugin only when a step needs it, and
// is safe for concurrent use.
type Registry struct {
	settings config.Settings
	memo     files.Memo
	reader   *files.Reader
	sources  func() []*source
	// peers is nil unless ShareWithPeers was called.
	peers solve.Claims

	mu      sync.Mutex
	plugins []*driver.Plugin
	tools   map[string]*identification
	claims  map[string][]*source
}

// source is a driver that may not have been started.
type source struct {
	name string
	// identity tells one release of the driver from another.
	identity string
	info     func() (driver.Info, error)
	open     func() (driver.Driver, error)
}

// New returns the built-in drivers and the user's plugins. It touches no file.
func New(settings config.Settings, memo files.Memo, reader *files.Reader) *Registry {
	r := &Registry{settings: settings, memo: memo, reader: reader, tools: map[string]*identification{}, claims: map[string][]*source{}}
	r.sources = sync.OnceValue(r.discover)
	return r
}

// Close stops the plugins that were started.
func (r *Registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, plugin := range r.plugins {
		plugin.Close()
	}
}

// discover lists the plugins first, so that they get the first look at a tool.
func (r *Registry) discover() []*source {
	paths := slices.Clone(r.settings.Plugins)
	if r.settings.Home != "" {
		folder := filepath.Join(r.settings.Home, "plugins")
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), pluginPrefix) {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	var sources []*source
	taken := map[string]bool{}
	for _, file := range paths {
		if name := strings.TrimPrefix(toolchain.ProgramName(file), pluginPrefix); !taken[name] {
			taken[name] = true
			sources = append(sources, r.pluginSource(name, file))
		}
	}
	for _, builtin := range Builtin() {
		if info, err := builtin.Describe(context.Background()); err == nil && !taken[info.Name] {
			sources = append(sources, &source{
				name:     info.Name,
				identity: fmt.Sprintf("%s %d %s", info.Name, info.Revision, version.Number),
				info:     func() (driver.Info, error) { return info, nil },
				open:     func() (driver.Driver, error) { return builtin, nil },
			})
		}
	}
	return sources
}

func (r *Registry) pluginSource(name, file string) *source {
	stamp := files.Stat(file)
	s := &source{name: name, identity: fmt.Sprintf("%s %d %d %d %d", file, stamp.Size, stamp.Modified, stamp.Changed, stamp.Inode)}
	s.open = sync.OnceValues(func() (driver.Driver, error) {
		plugin, err := driver.Load(context.Background(), file, driver.LoadOptions{Timeout: r.settings.PluginTimeout})
		if err != nil {
			return nil, err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.plugins = append(r.plugins, plugin)
		return plugin, nil
	})
	s.info = sync.OnceValues(func() (driver.Info, error) {
		key := digest.Of([]byte("plugin description 1\x00" + s.identity))
		var info driver.Info
		if files.Recall(r.memo, key, &info) {
			return info, nil
		}
		plugin, err := s.open()
		if err == nil {
			info, err = plugin.Describe(context.Background())
		}
		if err == nil {
			// Without the memo the next build only asks again.
			_ = files.Remember(r.memo, key, info)
		}
		return info, err
	})
	return s
}

// Named returns the driver that a record names, which for a plugin starts it.
func (r *Registry) Named(name string) (driver.Driver, error) {
	for _, s := range r.sources() {
		if s.name == name {
			return s.open()
		}
	}
	return nil, fmt.Errorf("there is no %s driver", name)
}

// Fingerprint changes when a driver is added, removed or replaced. It starts
// no plugin.
func (r *Registry) Fingerprint() string {
	var all []byte
	for _, s := range r.sources() {
		all = append(append(all, s.identity...), 0)
	}
	return digest.Of(all).Short()
}

// claimants returns the drivers whose tools have a program's name. The error is
// that of a plugin which could not say, and is returned only if none has.
func (r *Registry) claimants(program string) ([]*source, error) {
	name := toolchain.ProgramName(program)
	r.mu.Lock()
	claimed, ok := r.claims[name]
	r.mu.Unlock()
	if ok {
		return claimed, nil
	}
	var failures error
	for _, s := range r.sources() {
		info, err := s.info()
		failures = errors.Join(failures, err)
		if info.MayIdentify(name) {
			claimed = append(claimed, s)
		}
	}
	if failures != nil && claimed == nil {
		return nil, failures
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.claims[name] = claimed
	return claimed, nil
}

// Claims reports whether a program has the name of some driver's tool.
func (r *Registry) Claims(program string) (bool, error) { return r.ClaimsCommand([]string{program}) }

// ClaimsCommand also knows the programs that are a tool only with certain arguments.
func (r *Registry) ClaimsCommand(args []string) (bool, error) {
	claimed, err := r.claimants(args[0])
	return slices.ContainsFunc(claimed, func(s *source) bool {
		info, _ := s.info()
		return info.ClaimsCommand(toolchain.ProgramName(args[0]), args[1:])
	}), err
}
