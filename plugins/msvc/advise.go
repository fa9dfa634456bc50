package msvc

import (
	"context"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// advisedOptions are those that diagnosis tells apart, without their / or -.
var advisedOptions = []struct {
	name string
	kind driver.OptionKind
}{
	{"I", driver.IncludeDir}, {"external:I", driver.IncludeDir}, {"FI", driver.ForcedInclude}, {"D", driver.Define}, {"U", driver.Undefine},
	{"std:", driver.Standard}, {"WX", driver.WarningsAsErrors}, {"LIBPATH:", driver.LibraryDir}, {"libpath:", driver.LibraryDir},
}

func (*msvc) Options(_ context.Context, req driver.AnalyzeRequest) (options []driver.Option, _ error) {
	// The arguments before a mistake are still of use.
	line, _ := expand(req.Tool.Family, req.Command)
	compiles := req.Tool.Family != link && req.Tool.Family != lldLink
	for args := line.args; len(args) > 0; {
		option := driver.Option{Words: args[:1]}
		for _, known := range advisedOptions {
			value, ok := strings.CutPrefix(args[0], "/"+known.name)
			if !ok {
				value, ok = strings.CutPrefix(args[0], "-"+known.name)
			}
			if !ok || compiles == (known.kind == driver.LibraryDir) {
				continue
			}
			if value == "" && len(args) > 1 && known.kind != driver.WarningsAsErrors {
				value, option.Words = args[1], args[:2]
			}
			option.Kind, option.Value = known.kind, value
			break
		}
		if option.Kind == "" && hasExtension(args[0], ".lib") && !strings.Contains(args[0], ":") {
			option.Kind, option.Value = driver.LinkedLibrary, args[0]
		}
		options, args = append(options, option), args[len(option.Words):]
	}
	return options, nil
}

func (*msvc) SpellOption(_ context.Context, option driver.Option) (driver.Option, error) {
	if option.Kind == driver.LinkedLibrary {
		option.Words = []string{strings.TrimSuffix(option.Value, ".lib") + ".lib"}
	}
	for _, known := range advisedOptions {
		if known.kind == option.Kind {
			option.Words = []string{"/" + known.name + option.Value}
			break
		}
	}
	return option, nil
}
