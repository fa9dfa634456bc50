package gcc

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// archiverFamily tells ar and ranlib by their names, or returns "".
func archiverFamily(path string) string {
	parts := strings.Split(strings.TrimRight(toolchain.ProgramName(path), "-.0123456789"), "-")
	if family := parts[len(parts)-1]; family == familyAr || family == familyRanlib {
		return family
	}
	return ""
}

func (id *identifier) archiver(ctx context.Context, family string) bool {
	id.Family = family
	id.Variables.Keyed = append(binutilsVariables(), "SYM64_THRESHOLD")
	version := id.ask(ctx, id.Path, "--version")
	switch {
	case strings.HasPrefix(version, "GNU "+family):
		id.Report, _, _ = strings.Cut(version, "\n")
		id.Details[detailDeterministic] = "optional"
		for line := range strings.Lines(id.ask(ctx, id.Path, "--help")) {
			if strings.Contains(line, "se zero for") && strings.Contains(line, "(default)") {
				id.Details[detailDeterministic] = "default"
			}
		}
		id.gnuArchiverParts()
	case strings.Contains(version, "LLVM version"):
		// Other lines name the processor that it runs on.
		id.Report, _, _ = strings.Cut(version[strings.Index(version, "LLVM version"):], "\n")
		id.Details[detailDeterministic] = "default"
	case isXcodeShim(id.Path):
		id.Report = "Apple " + family
	default:
		return false
	}
	id.Version = versionIn(id.Report)
	return true
}

// gnuArchiverParts adds the plugins that read LTO objects, and for gcc-ar and
// gcc-ranlib the program that does the work.
func (id *identifier) gnuArchiverParts() {
	resolved, err := filepath.EvalSymlinks(id.Path)
	if err != nil {
		return
	}
	prefix := filepath.Dir(filepath.Dir(resolved))
	patterns := []string{"lib*/bfd-plugins/*"}
	if target, _, ok := strings.Cut(filepath.Base(resolved), "gcc-"+id.Family); ok {
		id.Variables.Keyed = append(id.Variables.Keyed, "GCC_EXEC_PREFIX")
		patterns = []string{"lib*/gcc*/*/*/liblto_plugin.so", "*/bin/" + id.Family}
		id.addProgram(id.Family)
		id.addProgram(target + id.Family)
	}
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(prefix, pattern))
		id.Files = append(id.Files, matches...)
	}
}

// archiving is a command of ar or ranlib, understood.
type archiving struct {
	archives []string
	members  []string
	// letters are the operation and its modifiers.
	letters   string
	responses responses
	limitations
}

func parseArchiving(tool driver.Tool, cmd driver.Command) *archiving {
	a := &archiving{responses: responses{dir: cmd.Dir}}
	words, err := a.responses.expand(cmd.Args[min(1, len(cmd.Args)):], 0)
	if err != nil {
		a.setOpaque("%v", err)
	}
	var files []string
	for _, word := range words {
		switch {
		case word == "--thin":
			a.letters += "T"
		case hasAnyPrefix(word, "--format=", "--target="):
		case strings.HasPrefix(word, "--"), strings.HasPrefix(word, "-") && len(files) > 0:
			a.setOpaque("%s is not understood", word)
		case strings.HasPrefix(word, "-"), tool.Family == familyAr && strings.Trim(a.letters, "T") == "":
			a.letters += strings.TrimPrefix(word, "-")
		default:
			files = append(files, word)
		}
	}
	understood := "DU"
	if a.archives = files; tool.Family == familyAr && len(files) > 0 {
		understood = "qrscSTDUPuvL"
		a.archives, a.members = files[:1], files[1:]
	}
	switch {
	case len(files) == 0, slices.Contains(files, ""):
		a.setOpaque("it names no archive, or a file without a name")
	case strings.Trim(a.letters, understood) != "", tool.Family == familyAr && !strings.ContainsAny(a.letters, "qrs"):
		a.setOpaque("%s %s does more than add to an archive", tool.Family, a.letters)
	}
	return a
}

func planArchive(req driver.AnalyzeRequest) driver.Plan {
	a := parseArchiving(req.Tool, req.Command)
	if a.opaque != "" {
		return driver.Plan{Opaque: a.opaque}
	}
	plan := driver.Plan{
		Kind:     driver.Archive,
		Args:     slices.Clone(req.Command.Args),
		Inputs:   unique(slices.Concat(a.archives, a.members, a.responses.files)),
		Programs: selfOnPath(req),
		// An archive that records a time is not cached.
		Influences: archiverInfluences(req.Command.Env),
	}
	for _, archive := range a.archives {
		plan.Outputs = append(plan.Outputs, driver.Output{Path: archive})
	}
	switch support := req.Tool.Details[detailDeterministic]; {
	case support == "", strings.LastIndex(a.letters, "U") > strings.LastIndex(a.letters, "D"):
		plan.Uncacheable = "the archive records the times and owners of its members"
	case support == "default" || strings.Contains(a.letters, "D"):
	case strings.Contains(a.letters, "u"):
		plan.Uncacheable = "ar u compares the times of the members"
	case req.Tool.Family == familyRanlib || len(plan.Args) > 1 && strings.HasPrefix(plan.Args[1], "-"):
		plan.Args = slices.Insert(plan.Args, 1, "-D")
	case len(plan.Args) > 1 && plan.Args[1] == a.letters:
		plan.Args[1] += "D"
	default:
		plan.Uncacheable = "the archive records the times and owners of its members"
	}
	// Only a thin archive, or one made with P, holds more than base names.
	keepsPaths := strings.ContainsAny(a.letters, "TP")
	plan.Relocated = len(req.Roots) > 0 && (!keepsPaths || !holdsRoot(strings.Join(slices.Concat(a.archives, a.members), " "), req.Roots))
	return plan
}

// accountArchive adds the members of thin archives, whose symbols are indexed.
func accountArchive(req driver.AccountRequest) driver.Account {
	if req.Observed {
		return driver.Account{}
	}
	members, err := thinMembers(req.Command.Dir, req.Plan.Inputs)
	if err != nil {
		return driver.Account{Uncacheable: err.Error()}
	}
	return driver.Account{Reads: members}
}
