package gcc

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Identify implements driver.Driver.
func (*gccDriver) Identify(ctx context.Context, req driver.IdentifyRequest) (driver.Tool, error) {
	id := identifier{
		Tool: driver.Tool{Driver: driverName, Path: req.Path, Details: map[string]string{}},
		env:  req.Env,
	}
	if _, err := os.Stat(req.Path); err != nil {
		return driver.Tool{}, err
	}
	var mine bool
	if family := archiverFamily(req.Path); family != "" {
		mine = id.archiver(ctx, family)
	} else {
		mine = id.compiler(ctx)
	}
	if err := ctx.Err(); err != nil {
		return driver.Tool{}, err
	}
	if !mine {
		return driver.Tool{}, fmt.Errorf("%s: %w", req.Path, driver.ErrNotMine)
	}

	executables := []string{id.Path}
	for _, program := range id.Programs {
		executables = append(executables, program.Path)
	}
	if i := slices.IndexFunc(executables, toolchain.IsScript); i == 0 {
		id.Wrapper = "it is a script"
	} else if i > 0 {
		id.Wrapper = executables[i] + " is a script"
	}
	id.Wrapper = cmp.Or(id.Wrapper, id.unknownProgram())
	id.Files = unique(append(id.Files, toolchain.SharedLibraries(req.Env, executables...)...))
	return id.Tool, nil
}

// identifier fills in a Tool.
type identifier struct {
	driver.Tool
	env []string
}

// ask returns what a program prints, whether or not it succeeds.
func (id *identifier) ask(ctx context.Context, args ...string) string {
	output, _ := toolchain.Probe(ctx, filepath.Dir(id.Path), id.env, args...)
	return strings.ReplaceAll(string(output), "\r\n", "\n")
}

func (id *identifier) compiler(ctx context.Context) bool {
	var searchDirs string
	var probes sync.WaitGroup
	probes.Go(func() { searchDirs = id.ask(ctx, id.Path, "-print-search-dirs") })
	// A dry run of a whole build names the version and every sub-program.
	dryRun := id.ask(ctx, id.Path, "-v", "-###", "-x", "c", os.DevNull, "-x", "c++", os.DevNull)
	probes.Wait()

	commands := id.readDryRun(dryRun)
	if id.Family == "" || len(commands) == 0 {
		return false
	}
	programDirs := unique(searchList(searchDirs, "programs"))
	id.Details[detailProgramDirs] = strings.Join(programDirs, string(filepath.ListSeparator))
	id.Variables = compilerVariables(id.Family)
	if id.Family == familyGCC {
		id.gccParts(ctx, dryRun, searchDirs, commands)
	} else {
		id.clangParts(dryRun, commands)
	}
	id.readConfiguration(dryRun, commands)
	for _, folder := range programDirs {
		// A tool put here would be preferred to the one on PATH.
		if _, err := os.Stat(folder); err == nil {
			id.Files = append(id.Files, toolchain.Abs(folder, "as"), toolchain.Abs(folder, "ld"))
		}
	}
	if linker, ok := defaultLinker(id.Tool); ok && listsInputs(id.ask(ctx, linker.Path, "--help")) {
		id.Details[detailLinkerLists] = "yes"
	}
	return true
}

// readDryRun takes the compiler's description from the output of -###, and
// returns the commands that it holds.
func (id *identifier) readDryRun(output string) (commands [][]string) {
	var report strings.Builder
	for line := range strings.Lines(output) {
		switch {
		case strings.HasPrefix(line, " "):
			if words := splitWords(line); len(words) > 0 && words[0] != "(in-process)" {
				commands = append(commands, words)
			}
			continue
		case strings.HasPrefix(line, "Target: "):
			id.Target = field(line, "Target: ")
		case strings.HasPrefix(line, "gcc version "):
			id.Family, id.Version = familyGCC, versionIn(line)
		case strings.Contains(line, "clang version "):
			id.Family, id.Version = familyClang, versionIn(line[strings.Index(line, "clang version "):])
		case !hasAnyPrefix(line, "Configured with: ", "Thread model: "):
			continue
		}
		report.WriteString(line)
	}
	id.Report = report.String()
	return commands
}

func (id *identifier) gccParts(ctx context.Context, dryRun, searchDirs string, commands [][]string) {
	for _, command := range commands {
		id.addProgram(command[0])
		if i := slices.Index(command, "-plugin"); i > 0 && i+1 < len(command) {
			id.Files = append(id.Files, command[i+1])
		}
	}
	id.addProgram(strings.TrimSpace(id.ask(ctx, id.Path, "-print-prog-name=ld")))
	if wrapper := field(dryRun, "COLLECT_LTO_WRAPPER="); wrapper != "" {
		id.addProgram(wrapper)
		id.addProgram(toolchain.Abs(toolchain.Folder(wrapper), "lto1"))
	}
	if install := field(searchDirs, "install: "); filepath.IsAbs(install) {
		id.Files = append(id.Files, toolchain.Abs(install, "specs"))
	}
	id.Files = append(id.Files, fields(dryRun, "Reading specs from ")...)
	id.noteRealCompiler(field(dryRun, "COLLECT_GCC="))
}

func (id *identifier) clangParts(dryRun string, commands [][]string) {
	compiler := commands[0][0]
	id.noteRealCompiler(compiler)
	for _, command := range commands {
		if command[0] != compiler {
			id.addProgram(command[0])
		}
	}
	if configuration := fields(dryRun, "Configuration file: "); len(configuration) > 0 {
		id.Files, id.Details[detailConfigured] = append(id.Files, configuration...), "yes"
	}
	folders := slices.Concat([]string{toolchain.Folder(compiler)},
		fields(dryRun, "System configuration file directory: "), fields(dryRun, "User configuration file directory: "))
	for _, folder := range folders {
		for _, stem := range []string{"clang", "clang++", id.Target, id.Target + "-clang", id.Target + "-clang++"} {
			id.Files = append(id.Files, toolchain.Abs(folder, stem+".cfg"))
		}
	}
	// clang takes its C++ library and start files from the newest gcc.
	if selected := field(dryRun, "Selected GCC installation: "); selected != "" {
		const laterReleases = 4
		if release, err := strconv.Atoi(filepath.Base(selected)); err == nil {
			for later := release + 1; later <= release+laterReleases; later++ {
				id.Files = append(id.Files, toolchain.Abs(toolchain.Folder(selected), strconv.Itoa(later)+"/crtbegin.o"))
			}
		}
	}
}

// noteRealCompiler compares the program that was called with the compiler that
// answered.
func (id *identifier) noteRealCompiler(name string) {
	compiler, ok := toolchain.LookPath(name, filepath.Dir(id.Path), id.env)
	if !ok || toolchain.SameFile(compiler, id.Path) {
		return
	}
	id.addProgram(name)
	if isXcodeShim(id.Path) {
		id.Files = append(id.Files, "/var/db/xcode_select_link/usr/bin/clang",
			"/var/db/xcode_select_link/Toolchains/XcodeDefault.xctoolchain/usr/bin/clang")
	} else if !sameInstallation(compiler, id.Path) {
		id.Wrapper = id.Path + " runs " + compiler
	}
}

// isXcodeShim finds Apple's programs that only start the selected Xcode's.
func isXcodeShim(path string) bool {
	return runtime.GOOS == "darwin" && filepath.Dir(path) == "/usr/bin"
}

// sameInstallation reports whether one program is a copy of the other, as
// clang++ is of clang where links are not used.
func sameInstallation(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && first.Size() == second.Size() &&
		toolchain.SameFile(filepath.Dir(a), filepath.Dir(b))
}

// addProgram adds a sub-program that the tool names by its path, or by a name
// to seek on PATH. One that is not installed is passed over.
func (id *identifier) addProgram(name string) {
	path, ok := toolchain.LookPath(name, filepath.Dir(id.Path), id.env)
	if !ok || slices.ContainsFunc(id.Programs, func(p driver.Program) bool { return p.Path == path }) {
		return
	}
	program := driver.Program{Name: filepath.Base(name), Path: path, OnPath: name == filepath.Base(name)}
	if id.Family == familyClang && !slices.Contains(programDirs(id.Tool), toolchain.Folder(path)) {
		// clang prints the full path of what it found on PATH.
		found, _ := toolchain.LookPath(program.Name, filepath.Dir(id.Path), id.env)
		program.OnPath = found == path
	}
	id.Programs = append(id.Programs, program)
}

// fields returns the rest of each line that starts with a label.
func fields(output, label string) []string {
	var values []string
	for line := range strings.Lines(output) {
		if value, ok := strings.CutPrefix(line, label); ok {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}

// field is the first of fields, or "".
func field(output, label string) string {
	return append(fields(output, label), "")[0]
}

// searchList reads one list of folders from the output of -print-search-dirs.
func searchList(output, label string) []string {
	folders := filepath.SplitList(field(output, label+": ="))
	for i, folder := range folders {
		if len(folder) > 1 {
			folders[i] = strings.TrimSuffix(folder, "/")
		}
	}
	return folders
}

// versionIn returns the first dotted number of a text, outside parentheses.
func versionIn(text string) string {
	depth := 0
	for word := range strings.FieldsSeq(text) {
		number := word[:len(word)-len(strings.TrimLeft(word, "0123456789."))]
		if depth == 0 && number != "" && number[0] != '.' {
			return strings.TrimSuffix(number, ".")
		}
		depth += strings.Count(word, "(") - strings.Count(word, ")")
	}
	return ""
}
