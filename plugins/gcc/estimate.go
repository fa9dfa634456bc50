package gcc

import (
	"context"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Estimate implements driver.Estimator. The sizes are those of a large file of
// each sort, since too small a one gets compilers killed.
func (d *gccDriver) Estimate(_ context.Context, req driver.AnalyzeRequest) (driver.Estimate, error) {
	if isArchiver(req.Tool) {
		return driver.Estimate{Memory: 64 << 20}, nil
	}
	inv := parse(req.Tool, req.Command)
	isCXX := slices.ContainsFunc(inv.sources, func(s source) bool { return strings.Contains(s.language, "c++") })
	switch {
	case isCXX && slices.ContainsFunc(inv.searchDirs, toolchain.IsTorchInclude):
		return driver.Estimate{Memory: 2560 << 20}, nil
	case isCXX:
		return driver.Estimate{Memory: 768 << 20}, nil
	case inv.links():
		return driver.Estimate{Memory: 512 << 20}, nil
	}
	return driver.Estimate{Memory: 192 << 20}, nil
}
