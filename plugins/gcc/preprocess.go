package gcc

import (
	"context"
	"fmt"
	"slices"

	"github.com/saggar-build/saggar/driver"
)

// Preprocess implements driver.Preprocessor.
func (*gccDriver) Preprocess(_ context.Context, req driver.PreprocessRequest) ([]string, error) {
	if isArchiver(req.Tool) {
		return nil, fmt.Errorf("%s is not a compiler: %w", req.Tool.Path, driver.ErrUnsupported)
	}
	inv := parse(req.Tool, req.Command)
	if inv.opaque != "" {
		return nil, fmt.Errorf("%s: %w", inv.opaque, driver.ErrUnsupported)
	}
	if len(inv.sources) != 1 || inv.sources[0].preprocessed() {
		return nil, fmt.Errorf("the command does not have exactly one source to preprocess: %w", driver.ErrUnsupported)
	}
	args := inv.preprocessorArgs(inv.sources[0], "-E", "-o", req.Output)
	args[0] = req.Command.Args[0]
	// With this the source would refer to the precompiled header.
	return slices.DeleteFunc(args, func(arg string) bool { return arg == "-fpch-preprocess" }), nil
}
