package nvcc

import (
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain/facts"
	"github.com/saggar-build/saggar/toolchain/plaintext"
)

//go:embed facts.toml
var factsText []byte

var factRules = facts.New(factsText)

type messagePatterns struct{ frontEnd, phase, death, frame, summary *regexp.Regexp }

var messages = sync.OnceValue(func() messagePatterns {
	return messagePatterns{
		// k.cu(3): warning #177-D: text. Those of cl have a code without the #.
		frontEnd: regexp.MustCompile(`^(\S.*?)\((\d+)\): ((?:catastrophic |internal )?[Ee]rror|[Ww]arning|remark)(?: (#\d+(?:-D)?))?: (.*)`),
		// ptxas k.ptx, line 21; error   : text
		phase: regexp.MustCompile(`^(nvcc|ptxas|nvlink|fatbinary|cicc)(?:\.exe)? (?:(.+), line (\d+); )?(fatal|error|warning|info)\s*: (.*)`),
		death: regexp.MustCompile(`died (?:due to signal|with status)`),
		frame: regexp.MustCompile(`(?:^\s*(.*)\((\d+)\): here$|at line (\d+)(?: of "?(.*?)"?)?\s*$)`),
		summary: regexp.MustCompile(`^(?:\d+ (?:catastrophic )?errors? .*detected in |Remark: |Error limit reached|Compilation terminated)` +
			`|: (?:Ptx assembly aborted due to errors|merge_elf failed)`),
	}
})

// Diagnose implements driver.Driver. What is not from the toolkit's programs
// goes to the host compiler's driver, and the order is kept.
func (d *Driver) Diagnose(ctx context.Context, req driver.DiagnoseRequest) ([]driver.Diagnostic, error) {
	text := plaintext.Uncoloured(strings.ReplaceAll(string(req.Output), "\r\n", "\n"))
	lines := strings.Split(text, "\n")

	var found []driver.Diagnostic
	var foreign []string
	reader := facts.Reader{Table: factRules}
	askHost := func() error {
		theirs, err := d.diagnoseHost(ctx, req.Tool, foreign)
		for i := range theirs {
			if fact := &theirs[i].Fact; req.Tool.Driver == name {
				fact.Flags = forHost(fact.Flags)
			}
			// The toolkit's headers speak through the host's preprocessor.
			reader.Read(&theirs[i])
		}
		found, foreign = append(found, theirs...), nil
		return err
	}
	for len(lines) > 0 {
		own, used := readMessage(lines)
		if used == 0 {
			foreign, lines = append(foreign, lines[0]), lines[1:]
			continue
		}
		if err := askHost(); err != nil {
			return nil, err
		}
		// Each architecture is a pass of its own, and repeats the others' messages.
		repeat := slices.ContainsFunc(found[max(0, len(found)-repeatWindow):], func(seen driver.Diagnostic) bool {
			return seen.Location == own.Location && seen.Message == own.Message
		})
		if own.Severity != "" && !repeat {
			reader.Read(&own, lines[1:used]...)
			found = append(found, own)
		}
		lines = lines[used:]
	}
	err := askHost()
	return found, err
}

// repeatWindow keeps the search for repeats linear in the size of the output.
const repeatWindow = 200

// diagnoseHost takes the first driver that finds anything, since the request
// does not say which host compiler the command chose.
func (d *Driver) diagnoseHost(ctx context.Context, tool driver.Tool, lines []string) ([]driver.Diagnostic, error) {
	req := driver.DiagnoseRequest{Output: []byte(strings.Join(lines, "\n") + "\n")}
	if strings.TrimSpace(string(req.Output)) == "" {
		return nil, nil
	}
	if hosts := toolkit(tool.Details).hosts(); len(hosts) > 0 {
		req.Tool = hosts[0]
	}
	for _, hostDriver := range d.hostDrivers {
		if found, err := hostDriver.Diagnose(ctx, req); err != nil || len(found) > 0 {
			return found, err
		}
	}
	return nil, nil
}

// readMessage reads the toolkit's message that starts lines, and says how many
// it took. The diagnostic has no severity if the message only informs.
func readMessage(lines []string) (driver.Diagnostic, int) {
	patterns := messages()
	if patterns.summary.MatchString(lines[0]) {
		return driver.Diagnostic{}, 1
	}
	if m := patterns.phase.FindStringSubmatch(lines[0]); m != nil {
		found := driver.Diagnostic{Severity: severityOf(m[4]), Location: location(m[2], m[3]), Message: m[1] + ": " + m[5]}
		if patterns.death.MatchString(m[5]) {
			found.Severity = driver.Crash
		}
		return found, 1
	}
	m := patterns.frontEnd.FindStringSubmatch(lines[0])
	if m == nil {
		return driver.Diagnostic{}, 0
	}
	found := driver.Diagnostic{Severity: severityOf(m[3]), Location: location(m[1], m[2]), Code: m[4], Message: m[5]}
	used := 1
	for ; used < len(lines) && continues(lines[used]); used++ {
		line := lines[used]
		if strings.TrimSpace(line) == "^" && used > 1 && found.Excerpt == nil {
			found.Excerpt = []string{lines[used-1], line}
		} else if frame := patterns.frame.FindStringSubmatch(line); frame != nil {
			file := frame[1] + frame[4]
			if file == "" {
				file = found.Location.File
			}
			found.Chain = append(found.Chain, location(file, frame[2]+frame[3]))
		}
	}
	return found, used
}

// continues reports whether a line belongs to the front end's message above it.
// Older toolkits do not indent the place of an instantiation.
func continues(line string) bool {
	return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t") || strings.HasSuffix(line, "): here")
}

func location(file, line string) driver.Location {
	n, _ := strconv.Atoi(line)
	return driver.Location{File: file, Line: n}
}

func severityOf(word string) driver.Severity {
	switch strings.ToLower(word) {
	case "info", "remark":
		return ""
	case "warning":
		return driver.Warning
	case "internal error":
		return driver.Crash
	}
	return driver.Error
}
