package gcc

import (
	"context"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// advisedOptions are those that diagnosis tells apart. Each takes its value joined,
// or else as the next argument.
var advisedOptions = []struct {
	flag string
	kind driver.OptionKind
}{
	{"-I", driver.IncludeDir}, {"-isystem", driver.IncludeDir}, {"-iquote", driver.IncludeDir}, {"-idirafter", driver.IncludeDir},
	{"-include", driver.ForcedInclude}, {"-D", driver.Define}, {"-U", driver.Undefine}, {"-std=", driver.Standard},
	{"-Werror=", driver.WarningsAsErrors}, {"-B", driver.ProgramDir}, {"-fuse-ld=", driver.ChosenLinker},
	{"-L", driver.LibraryDir}, {"-l", driver.LinkedLibrary}, {"-Wl,-rpath-link,", driver.DependencyDir}, {"-Wl,-rpath,", driver.RunPath},
	{"-o", ""}, {"-x", ""}, {"-MF", ""}, {"-MT", ""}, {"-MQ", ""}, {"-Xlinker", ""}, {"-Xclang", ""}, {"-Xpreprocessor", ""},
	{"-arch", ""}, {"-framework", ""}, {"-isysroot", ""}, {"-target", ""}, {"--param", ""}, {"-gencode", ""},
}

// Options implements driver.Adviser.
func (*gccDriver) Options(_ context.Context, req driver.AnalyzeRequest) (options []driver.Option, _ error) {
	args := req.Command.Args[min(1, len(req.Command.Args)):]
	if expanded, err := (&responses{dir: req.Command.Dir}).expand(args, 0); err == nil {
		args = expanded
	}
	for len(args) > 0 {
		option := readAdvised(args)
		options, args = append(options, option), args[len(option.Words):]
	}
	return options, nil
}

func readAdvised(args []string) driver.Option {
	option := driver.Option{Words: args[:1]}
	switch {
	case !strings.HasPrefix(args[0], "-"):
		option.Kind, option.Value = driver.Input, args[0]
	case args[0] == "-Werror", args[0] == "-pedantic-errors":
		option.Kind = driver.WarningsAsErrors
	case args[0] == "-Wl,--no-undefined", args[0] == "-Wl,-z,defs", args[0] == "-Wl,-zdefs":
		option.Kind = driver.NoUndefined
	}
	for _, known := range advisedOptions {
		value, ok := strings.CutPrefix(args[0], known.flag)
		if !ok {
			continue
		}
		if value == "" && len(args) > 1 {
			value, option.Words = args[1], args[:2]
		}
		switch option.Kind, option.Value = known.kind, value; known.kind {
		case driver.LinkedLibrary:
			option.Value = strings.TrimPrefix(value, ":")
		case driver.ChosenLinker:
			option.Value = "ld." + value
		}
		break
	}
	return option
}

// SpellOption implements driver.Adviser.
func (*gccDriver) SpellOption(_ context.Context, option driver.Option) (driver.Option, error) {
	value := option.Value
	variables := map[driver.OptionKind]string{
		driver.IncludeDir: "CPATH", driver.LibraryDir: "LIBRARY_PATH", driver.DependencyDir: "LD_LIBRARY_PATH", driver.RunPath: "LD_LIBRARY_PATH",
	}
	if name := variables[option.Kind]; name != "" {
		option.Variable = name + "=" + value
	}
	switch option.Kind {
	case driver.ForcedInclude:
		option.Words = []string{"-include", value}
		return option, nil
	case driver.Feature:
		if feature := strings.ToLower(strings.Trim(value, "_")); value == "_OPENMP" {
			option.Words = []string{"-fopenmp"}
		} else if hasAnyPrefix(value, "__AVX", "__SSE", "__SSSE", "__FMA__", "__F16C__", "__BMI", "__AES__", "__POPCNT__") {
			option.Words = []string{"-m" + strings.ReplaceAll(feature, "_", ".")}
		}
		return option, nil
	case driver.LinkedLibrary:
		if strings.Contains(value, ".so") || strings.HasSuffix(value, ".a") {
			value = ":" + value
		}
	}
	for _, known := range advisedOptions {
		if known.kind == option.Kind {
			option.Words = []string{known.flag + value}
			break
		}
	}
	return option, nil
}
