package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/toolchain"
)

// IsToolName reports whether this program has been started as a link, or a copy,
// that is named after a tool.
func IsToolName(program string) bool {
	return !strings.HasPrefix(toolchain.ProgramName(program), "saggar") && registry.IsBuiltinTool(program)
}

// behindSaggar returns the command and the environment with which the compiler itself
// is started, where its name leads to Saggar again.
func behindSaggar(args []string, dir string, env []string) (_, _ []string, _ error) {
	for len(args) > 2 && registry.IsSaggarCC(args) {
		args = args[2:]
	}
	link, ok := toolchain.LookPath(args[0], dir, env)
	if !ok || !registry.IsSaggar(link) {
		return args, env, nil
	}
	folders, name := filepath.SplitList(toolchain.Getenv(env, "PATH")), filepath.Base(args[0])
	isLinks := func(folder string) bool { return toolchain.SameFile(toolchain.Abs(dir, folder), filepath.Dir(link)) }
	// The search starts after the link, or two versions of Saggar would start each other for ever.
	after := slices.IndexFunc(folders, isLinks) + 1
	for _, folder := range slices.Concat(folders[after:], folders[:after]) {
		if path, ok := toolchain.LookPath(name, dir, []string{"PATH=" + folder}); ok && !registry.IsSaggar(path) {
			if holdsOnlySaggar(filepath.Dir(link)) {
				// nvcc is to find the host's compiler itself.
				env = toolchain.Setenv(env, "PATH="+strings.Join(slices.DeleteFunc(folders, isLinks), string(filepath.ListSeparator)))
			}
			return append([]string{path}, args[1:]...), env, nil
		}
	}
	return nil, nil, fmt.Errorf("%s is a link to Saggar, and PATH has no other %s", link, name)
}

func holdsOnlySaggar(folder string) bool {
	entries, err := os.ReadDir(folder)
	return err == nil && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !IsToolName(entry.Name()) || !registry.IsSaggar(filepath.Join(folder, entry.Name()))
	})
}
