//go:build unix

package intercept

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"
)

//go:embed make
var makeFiles embed.FS

const makefileName = "saggar.mk"

// makeHook returns the entry for MAKEFILES that leads make's recipes to Saggar.
func makeHook(home, makefiles string) ([]string, error) {
	// make splits the list at spaces, and gives other characters meanings of its own.
	if strings.ContainsFunc(home, func(r rune) bool {
		return r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("/._-+@", r)
	}) {
		home = fmt.Sprint("/tmp/saggar-", os.Geteuid())
		_ = os.Mkdir(home, 0o700)
		if info, err := os.Lstat(home); err != nil || info.Mode()&(fs.ModeType|0o022) != fs.ModeDir || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			return nil, fmt.Errorf("make cannot take the home's path, and %s is not a folder of your own", home)
		}
	}
	folder, err := install(filepath.Join(home, "make"), makeFiles, [2]string{"make", "."})
	others := slices.DeleteFunc(strings.Fields(makefiles), func(file string) bool { return filepath.Base(file) == makefileName })
	return []string{"MAKEFILES=" + strings.Join(append([]string{filepath.Join(folder, makefileName)}, others...), " ")}, err
}
