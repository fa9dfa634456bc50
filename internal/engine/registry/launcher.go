package registry

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
)

// IsLauncher reports whether a program is a compiler cache that is put in front
// of the compiler.
func IsLauncher(program string) bool {
	name := toolchain.ProgramName(program)
	return name == "ccache" || name == "sccache"
}

// CutLaunchers returns the programs that stand before a command's tool, and the rest.
// Saggar's own is not among them, since a build's steps have no need of it.
func CutLaunchers(args []string) (launchers, rest []string) {
	for {
		switch {
		case len(args) > 2 && IsSaggarCC(args):
			args = args[2:]
		case len(args) > 1 && IsLauncher(args[0]):
			launchers, args = append(launchers, args[0]), args[1:]
		default:
			return launchers, args
		}
	}
}

// Found is where a program's name leads.
type Found struct {
	// Path is absolute, with symlinks unresolved. Real has them resolved.
	Path, Real string
	// Launcher is the launcher that poses as the program, if one does. Path is
	// then the program that the launcher would run.
	Launcher string
}

// Find looks for a program as a process started in dir with env would, and sees
// through a link to a launcher, such as /usr/lib/ccache/g++, or to Saggar.
func Find(name, dir string, env []string) (Found, bool) {
	found, ok := locate(name, dir, env)
	poses := func(f Found) bool { return IsLauncher(f.Real) || isSaggar(f.Real) }
	if !ok || !poses(found) || IsLauncher(name) || toolchain.ProgramName(name) == "saggar" {
		return found, ok
	}
	for _, folder := range filepath.SplitList(toolchain.Getenv(env, "PATH")) {
		behind, ok := locate(filepath.Base(name), dir, []string{"PATH=" + folder})
		if ok && !poses(behind) {
			behind.Launcher = found.Real
			return behind, true
		}
	}
	return Found{}, false
}

func locate(name, dir string, env []string) (Found, bool) {
	path, ok := toolchain.LookPath(name, dir, env)
	if !ok {
		return Found{}, false
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		resolved = path
	}
	return Found{Path: path, Real: resolved}, true
}

// launcherSetup says how to tell that a launcher does more than cache locally:
// it reaches other machines, or runs another compiler than the one named.
type launcherSetup struct {
	variables []string
	// settings start the lines of a configuration file that say so.
	settings []string
	// files may hold the configuration. They start with a variable.
	files []string
}

func setupOf(launcher string) launcherSetup {
	if !IsLauncher(launcher) {
		return launcherSetup{}
	}
	if toolchain.ProgramName(launcher) == "sccache" {
		return launcherSetup{
			variables: []string{
				"SCCACHE_BUCKET", "SCCACHE_REDIS*", "SCCACHE_MEMCACHED*", "SCCACHE_GCS_*", "SCCACHE_AZURE_*",
				"SCCACHE_WEBDAV_*", "SCCACHE_GHA_*", "SCCACHE_OSS_*", "SCCACHE_COS_*", "SCCACHE_DIST_*",
			},
			settings: []string{
				"[dist", "[cache.s3", "[cache.redis", "[cache.memcached", "[cache.gcs", "[cache.azure",
				"[cache.webdav", "[cache.gha", "[cache.oss", "[cache.cos",
			},
			files: []string{
				"SCCACHE_CONF", "XDG_CONFIG_HOME/sccache/config", "HOME/.config/sccache/config",
				"HOME/Library/Application Support/Mozilla.sccache/config", "APPDATA/Mozilla/sccache/config/config",
			},
		}
	}
	return launcherSetup{
		variables: []string{"CCACHE_PREFIX", "CCACHE_REMOTE_STORAGE", "CCACHE_SECONDARY_STORAGE", "CCACHE_COMPILER", "CCACHE_CC", "CCACHE_PATH"},
		settings:  []string{"prefix_command=", "remote_storage=", "secondary_storage=", "compiler=", "path="},
		files: []string{
			"CCACHE_CONFIGPATH", "CCACHE_DIR/ccache.conf", "XDG_CONFIG_HOME/ccache/ccache.conf", "HOME/.ccache/ccache.conf",
			"HOME/.config/ccache/ccache.conf", "HOME/Library/Preferences/ccache/ccache.conf", "LOCALAPPDATA/ccache/ccache.conf",
			"/etc/ccache.conf",
		},
	}
}

// LauncherIsNeeded returns the setting because of which a launcher cannot be
// dropped, or "".
func LauncherIsNeeded(launcher string, env []string) string {
	setup := setupOf(launcher)
	for _, entry := range toolchain.Select(env, setup.variables) {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			return name
		}
	}
	for _, file := range setup.files {
		if variable, rest, _ := strings.Cut(file, "/"); variable != "" {
			if toolchain.Getenv(env, variable) == "" {
				continue
			}
			file = filepath.Join(toolchain.Getenv(env, variable), rest)
		}
		content, _ := os.ReadFile(file)
		for line := range strings.Lines(string(content)) {
			line = strings.Join(strings.Fields(line), "")
			if slices.ContainsFunc(setup.settings, func(s string) bool { return len(line) > len(s) && strings.HasPrefix(line, s) }) {
				return file
			}
		}
	}
	return ""
}
