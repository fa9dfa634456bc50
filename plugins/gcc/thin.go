package gcc

import (
	"fmt"
	"strings"

	"github.com/saggar-build/saggar/toolchain"
	"github.com/saggar-build/saggar/toolchain/archive"
)

// thinMembers lists the members of those of the files that are thin archives,
// which hold only the paths of their members.
func thinMembers(dir string, files []string) ([]string, error) {
	var members []string
	seen := map[string]bool{}
	for _, name := range files {
		path := toolchain.Abs(dir, name)
		if seen[path] || strings.HasSuffix(path, ".o") {
			continue
		}
		seen[path] = true
		names, err := archive.ThinMembers(path)
		if err != nil {
			return nil, fmt.Errorf("the members of %s cannot be listed: %w", name, err)
		}
		for _, member := range names {
			members = append(members, toolchain.Abs(toolchain.Folder(path), member))
		}
	}
	return unique(members), nil
}
