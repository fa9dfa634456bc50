package nvcc

import (
	"context"
	"fmt"

	"github.com/saggar-build/saggar/driver"
)

// Preprocess implements driver.Preprocessor. For CUDA source, nvcc writes what
// one device pass sees, with __CUDA_ARCH__ defined.
func (*Driver) Preprocess(_ context.Context, req driver.PreprocessRequest) ([]string, error) {
	// The flags in nvcc's variables stay there.
	line, err := parse(driver.Command{Args: req.Command.Args, Dir: req.Command.Dir})
	if err != nil {
		return nil, err
	}
	w := work{commandLine: line}
	if w.choosePhase() != nil || w.sortInputs() != nil || w.kind != driver.Compile || len(w.sources) != 1 {
		return nil, fmt.Errorf("only the compile of one source can be preprocessed: %w", driver.ErrUnsupported)
	}
	args := []string{req.Command.Args[0]}
	for _, a := range line.arguments {
		switch a.short {
		case "c", "dw", "ptx", "cubin", "fatbin", "ltoir", "optix-ir", "o", "odir", "MD", "MMD", "MF", "MT", "MP":
		case "dc":
			args = append(args, "-rdc=true")
		default:
			args = append(args, a.text...)
		}
	}
	return append(args, "-E", "-o", req.Output), nil
}
