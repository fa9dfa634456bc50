package relocate

import (
	"path/filepath"
	"strconv"

	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain"
)

const (
	// inductorVariable names the folder in which torch.compile writes and builds its sources.
	inductorVariable = "TORCHINDUCTOR_CACHE_DIR"
	// generatedVariable lists the temporary folders that Triton has made for one compile.
	generatedVariable = "SAGGAR_GENERATED"
	generatedName     = "/saggar/generated"
)

// ForCommand is Choose for one command of a build that Saggar does not schedule.
// The folders of generated code are roots too, since no user edits or debugs in them.
func ForCommand(mode config.Relocate, dir string, sources, env []string) Mapping {
	generated := filepath.SplitList(toolchain.Getenv(env, generatedVariable))
	if folder := toolchain.Getenv(env, inductorVariable); folder != "" && files.Within(dir, filepath.Clean(folder)) {
		generated = append(generated, folder)
	}
	var m Mapping
	if mode == config.RelocateOff || len(generated) == 0 {
		m = Choose(mode, dir, sources, env)
	} else {
		for i, folder := range generated {
			m.add(filepath.Clean(folder), generatedName+strconv.Itoa(i+1))
		}
	}
	// Nothing says that the build will not run what it has made, while its folders are there.
	for i := range m {
		m[i].Temporary = false
	}
	return m.sorted()
}
