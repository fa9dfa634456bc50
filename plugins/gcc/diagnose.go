package gcc

import (
	"cmp"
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

// The limits on what is kept of one command's output.
const (
	maxDiagnostics  = 1000
	maxChain        = 200
	maxExcerptLines = 8
	maxLineLength   = 16 << 10
)

type patterns struct {
	located, included, context, tool, linkerPlace, definedAt, code, excerpt *regexp.Regexp
}

var compiledPatterns = sync.OnceValue(func() *patterns {
	const place = `((?:[A-Za-z]:)?[^:]+):(\d+)(?::(\d+))?`
	return &patterns{
		located:     regexp.MustCompile(`^` + place + `: (fatal error|error|Error|Fatal error|warning|Warning|note|remark|internal compiler error|sorry, unimplemented): (.*)`),
		included:    regexp.MustCompile(`^(?:In file included| +) from ` + place + `[:,]$`),
		context:     regexp.MustCompile(`^(?:` + place + `:   +\S|    inlined from .* at ` + place + `[:,]$)`),
		tool:        regexp.MustCompile(`^((?:[A-Za-z]:)?[^:]+): (?:(fatal error|error|Error|warning|Warning|note|internal compiler error|internal error): )?(.*)`),
		linkerPlace: regexp.MustCompile(`^((?:[A-Za-z]:)?[^:]+):(?:(\d+)(?::\([^)]*\))?|[^:]*:?\([^)]*\)|(?:[^:]*:)?function .*?): (?:(error|warning): )?(.*)`),
		definedAt:   regexp.MustCompile(`^>>> (?:referenced by|defined at) (?:.* \()?((?:[A-Za-z]:)?[^:()]+):(\d+)\)?$`),
		code:        regexp.MustCompile(` \[(-[Wf][^ \]]*)\]$`),
		excerpt:     regexp.MustCompile(`^ *(?:\d+|\+\+\+)? \|`),
	}
})

// Diagnose implements driver.Driver. It knows the tools' English messages.
func (*gccDriver) Diagnose(_ context.Context, req driver.DiagnoseRequest) ([]driver.Diagnostic, error) {
	r := messageReader{patterns: compiledPatterns(), facts: facts.Reader{Table: factRules}, includers: map[string][]driver.Location{}}
	var lines []string
	for line := range strings.Lines(string(req.Output)) {
		line = strings.TrimRight(line[:min(len(line), maxLineLength)], "\r\n")
		lines = append(lines, plaintext.Uncoloured(line))
	}
	for len(lines) > 0 {
		lines = lines[r.read(lines):]
	}
	r.finish()
	return r.diagnostics, nil
}

// messageReader gathers diagnostics from lines of output.
type messageReader struct {
	*patterns
	diagnostics []driver.Diagnostic
	warnings    int
	facts       facts.Reader

	// current is the diagnostic that notes belong to. Its chain is kept in
	// parts, since they are printed both before and after it.
	current                        *driver.Diagnostic
	macros, instantiated, includes []driver.Location
	notes                          []string
	// pendingIncludes lead to the next file named, innermost first.
	pendingIncludes []driver.Location
	// includers holds them by file, since a chain is printed only when it changes.
	includers map[string][]driver.Location
	// scope is gcc's chain of instantiations, which holds until its next heading.
	scope []driver.Location
}

// read takes one message from the start of lines, and says how long it was.
func (r *messageReader) read(lines []string) int {
	line := lines[0]
	if m := r.included.FindStringSubmatch(line); m != nil {
		// gcc goes outwards, and clang inwards with the whole phrase each time.
		if strings.HasPrefix(line, "In") {
			r.pendingIncludes = slices.Insert(r.pendingIncludes, 0, location(m[1:]))
		} else {
			r.pendingIncludes = append(r.pendingIncludes, location(m[1:]))
		}
		return 1
	}
	if m := r.located.FindStringSubmatch(line); m != nil && !isLinker(m[1]) {
		excerpt := r.excerptAt(lines[1:])
		r.readLocated(location(m[1:]), m[4], m[5], excerpt)
		return 1 + len(excerpt)
	}
	if m := r.context.FindStringSubmatch(line); m != nil {
		if m[1] == "" {
			m = m[3:]
		}
		r.scope = append(r.scope, location(m[1:]))
		return 1 + len(r.excerptAt(lines[1:]))
	}
	if m := r.definedAt.FindStringSubmatch(line); m != nil && r.current != nil && r.current.Location.File == "" {
		r.current.Location = location(m[1:])
	} else if !hasAnyPrefix(line, " ", ">>>") {
		r.readUnlocated(line)
	}
	return 1
}

// excerptAt returns the source lines and carets that lines starts with.
func (r *messageReader) excerptAt(lines []string) []string {
	n := 0
	for n < len(lines) && r.excerpt.MatchString(lines[n]) {
		n++
	}
	// Older compilers print no margin.
	if n == 0 && len(lines) >= 2 && strings.Contains(lines[1], "^") && strings.Trim(lines[1], " \t~^") == "" {
		n = 2
	}
	return lines[:n]
}

func (r *messageReader) readLocated(at driver.Location, label, message string, excerpt []string) {
	r.enter(at.File)
	if label != "note" && label != "remark" {
		r.start(label, at, message)
		r.instantiated, r.includes = slices.Clone(r.scope), r.includers[at.File]
		r.current.Excerpt = slices.Clone(excerpt[:min(len(excerpt), maxExcerptLines)])
		return
	}
	r.notes = append(r.notes, message)
	switch {
	case hasAnyPrefix(message, "in expansion of macro", "in definition of macro", "expanded from macro"):
		r.macros = append(r.macros, at)
	case strings.HasSuffix(message, "requested here"), strings.HasSuffix(message, "required here"), hasAnyPrefix(message, "in call to", "while substituting", "while checking"):
		r.instantiated = append(r.instantiated, at)
	}
}

// enter gives the pending includes to the file that they lead to.
func (r *messageReader) enter(file string) {
	if n := len(r.pendingIncludes); n > 0 {
		// gcc leaves out the part of a chain that it has printed before.
		chain := slices.Concat(r.pendingIncludes, r.includers[r.pendingIncludes[n-1].File])
		chain = chain[:min(len(chain), maxChain)]
		for i, at := range chain {
			r.includers[at.File] = chain[i+1:]
		}
		r.includers[file], r.pendingIncludes = chain, nil
	}
}

// readUnlocated reads the headings of gcc, and the messages of linkers and of
// the compiler's own driver.
func (r *messageReader) readUnlocated(line string) {
	// GNU ld puts no space after its name in what it says of a linker script.
	if program, rest, _ := strings.Cut(line, ":"); isLinker(program) && !strings.HasPrefix(rest, " ") && rest != "" {
		line = program + ": " + rest
	}
	m := r.tool.FindStringSubmatch(line)
	switch {
	case strings.HasPrefix(line, "PLEASE submit a bug report"):
		r.start("internal error", driver.Location{}, "the tool crashed")
	case strings.HasPrefix(line, "In "):
		r.scope = nil
	case m != nil && hasAnyPrefix(m[3], "In ", "At global scope", "At top level"):
		r.enter(m[1])
		r.scope = nil
	case m != nil && isLinker(m[1]):
		r.readLinker(m[2], m[3], true)
	case m != nil && m[2] != "" && m[2] != "note":
		if !isSummary(m[3]) {
			r.start(m[2], driver.Location{}, m[3])
		}
	case hasAnyPrefix(line, "error: ", "fatal error: ", "warning: "):
		if label, message, _ := strings.Cut(line, ": "); !isSummary(message) {
			r.start(label, driver.Location{}, message)
		}
	case containsAny(line, "virtual memory exhausted", "out of memory"):
		r.start("internal error", driver.Location{}, line)
	default:
		r.readLinker("", line, false)
	}
}

// readLinker reads a linker's or archiver's message. GNU ld labels few of its
// errors, and does not put its name before all of them.
func (r *messageReader) readLinker(label, message string, named bool) {
	var at driver.Location
	if m := r.linkerPlace.FindStringSubmatch(message); m != nil {
		at, label, message = location(m[1:3]), cmp.Or(m[3], label), m[4]
		named = named || m[2] == "" || containsAny(message, "undefined reference", "multiple definition")
	} else if file, rest, ok := strings.Cut(message, ": warning: "); ok {
		at, label, message = driver.Location{File: file}, "warning", rest
	}
	aside := containsAny(message, ": in function ", "previous definition here") ||
		hasAnyPrefix(message, "creating ", "skipping incompatible", "NOTE: ", "first defined here")
	if named && !aside && label != "note" && !isSummary(message) {
		r.start(cmp.Or(label, "error"), at, message)
	}
}

func isLinker(program string) bool {
	name := program[strings.LastIndexAny(program, `/\`)+1:]
	name = strings.TrimSuffix(strings.TrimRight(name, "-0123456789"), ".exe")
	name = name[strings.LastIndexByte(name, '-')+1:]
	return slices.Contains([]string{"ld", "ld.bfd", "ld.gold", "ld.lld", "ld64.lld", "ld.mold", "lld", "mold", "ar", "ranlib"}, name)
}

// isSummary knows the lines that only say that something above went wrong.
func isSummary(message string) bool {
	return strings.HasSuffix(message, " exit status") || containsAny(message, "command failed with exit code",
		"too many errors emitted", "more undefined references to", "lto-wrapper failed", "final link failed: bad value")
}

func (r *messageReader) start(label string, at driver.Location, message string) {
	r.finish()
	d := driver.Diagnostic{Severity: driver.Error, Location: at, Message: message}
	switch {
	case strings.HasPrefix(label, "internal"), strings.HasPrefix(message, "internal error"),
		strings.HasPrefix(message, "unable to execute command: ") && !containsAny(message, "exist", "No such"),
		containsAny(message, "signal terminated program", "terminated with signal", "failed due to signal"):
		d.Severity = driver.Crash
	case strings.EqualFold(label, "warning"):
		d.Severity = driver.Warning
	}
	if m := r.code.FindStringSubmatch(message); m != nil {
		d.Message = strings.TrimSuffix(message, m[0])
		d.Code = strings.Replace(m[1][strings.LastIndexByte(m[1], ',')+1:], "-Werror=", "-W", 1)
	}
	r.current = &d
}

func (r *messageReader) finish() {
	if d := r.current; d != nil {
		if chain := unique(slices.Concat(r.macros, r.instantiated, r.includes)); len(chain) > maxChain {
			// The user's own frame is at the outer end.
			d.Chain = slices.Concat(chain[:maxChain/2], chain[len(chain)-maxChain/2:])
		} else {
			d.Chain = chain
		}
		r.facts.Read(d, r.notes...)
		// Warnings must not crowd out the error that follows them.
		if d.Severity == driver.Warning {
			r.warnings++
		}
		if len(r.diagnostics) < maxDiagnostics && (d.Severity != driver.Warning || r.warnings <= maxDiagnostics/2) {
			r.diagnostics = append(r.diagnostics, *d)
		}
	}
	r.current, r.macros, r.instantiated, r.includes, r.notes = nil, nil, nil, nil, nil
}

// location reads a file, a line and perhaps a column.
func location(parts []string) driver.Location {
	at := driver.Location{File: parts[0]}
	at.Line, _ = strconv.Atoi(parts[1])
	if len(parts) > 2 {
		at.Column, _ = strconv.Atoi(parts[2])
	}
	return at
}
