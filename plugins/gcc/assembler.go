package gcc

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// assemblerList makes GNU as list the files that it reads, as for .incbin.
const assemblerList = "--MD="

// assemblerListingFlags ask for that list where it can be had. gcc keeps the
// assembler's options in an LTO object, and -B may choose another assembler.
func (d *gccDriver) assemblerListingFlags(ctx context.Context, inv *invocation) []string {
	at := slices.IndexFunc(inv.tool.Programs, func(p driver.Program) bool { return p.Name == "as" || strings.HasSuffix(p.Name, "-as") })
	if at < 0 || inv.tool.Family != familyGCC || len(inv.sources) != 1 || !inv.assembles() ||
		inv.usesLTO() || len(inv.prefixes) > 0 || inv.unnamedFiles != "" || inv.recordsFlags() {
		return nil
	}
	path := inv.tool.Programs[at].Path
	if help, _ := d.probe(ctx, driver.Tool{Path: path}, inv.Command, fileState(path), "--help"); !strings.Contains(help, "--MD FILE") {
		return nil
	}
	return []string{"-Xassembler", assemblerList + driver.Scratch + "/assembled.d"}
}

func (inv *invocation) assembles() bool {
	return inv.stage != "-E" && inv.stage != "-S" && !inv.makesPrecompiledHeader()
}

// assembled returns the files that the assembler read for a source, if they are known.
func (run *finishedRun) assembled(file source) (paths []string, known bool) {
	if !run.assembles() {
		return nil, true
	}
	for _, opt := range run.options {
		if list, ok := strings.CutPrefix(opt.value, assemblerList); ok && opt.name == "-Xassembler" {
			paths, err := readDepfile(run.abs(list))
			// Each run of the assembler replaces the list, and names a C source in it.
			return paths, err == nil && (file.isAssembly() && !run.links() || slices.Contains(paths, filepath.Base(file.path)))
		}
	}
	return nil, false
}
