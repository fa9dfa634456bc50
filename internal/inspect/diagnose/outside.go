package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/config"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/relay"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/store/record"
)

// stopSubject is that of a build's own error.
const stopSubject = "the build"

func explainStop(err error) Failure {
	f := Failure{Diagnosis: record.Diagnosis{Subject: stopSubject, Kind: Error, First: lastLines(record.Mask(err.Error()))}}
	if missing, ok := errors.AsType[*schedule.MissingSource](err); ok {
		f.facts = []driver.Fact{{Kind: driver.MissingFile, Name: missing.Path}}
	}
	if loop, ok := errors.AsType[*build.EndlessRegeneration](err); ok && loop.Ahead > 0 {
		f.facts = []driver.Fact{{Kind: "future-time", Problem: driver.Problem{
			Cause:  fmt.Sprintf("%s is dated %s in the future, so %s is older than it however often it is made", loop.Input, loop.Ahead.Round(time.Second), loop.Manifest),
			Remedy: "touch " + flagText([]string{loop.Input}) + ", and any other such file; if files are on another machine, set both clocks right",
		}}}
	} else if ok && loop.Input != "" {
		f.facts = []driver.Fact{{Kind: "regeneration-loop", Problem: driver.Problem{
			Cause:  fmt.Sprintf("%s depends on %s, which does not exist, so it is always out of date", loop.Manifest, loop.Input),
			Remedy: "create that file, or take it out of the generator's inputs",
		}}}
	}
	return f
}

// Command explains a command that failed, from the record of its builds and from how
// its scripts ended, oldest first.
func (c *Collector) Command(ctx context.Context, settings config.Settings, build *record.Record, endings []relay.Ending) []Failure {
	c.start(settings)
	hasFailure := build.Counts.Failed > 0 || len(build.Diagnoses()) > 0
	var chosen *Failure
	var ending relay.Ending
	for _, end := range slices.Backward(endings) {
		// An earlier failure counts only if it was that of the latest one's child.
		if chosen != nil && (chosen.First.Severity != "" || !ending.PassesOn || end.Ended < ending.Began) {
			break
		}
		f := explainEnding(ctx, end)
		if chosen == nil || f.First.Severity != "" || !end.PassesOn || chosen.First.Message == "" {
			chosen, ending = &f, end
		}
	}
	// A script that only passes on the failure of a build adds nothing to it.
	if chosen != nil && (!hasFailure || chosen.inConfigure || !ending.PassesOn) {
		c.add(*chosen, &ending)
	}
	return c.recorded(ctx, settings, build, func(string) bool { return true })
}

func explainEnding(ctx context.Context, end relay.Ending) Failure {
	f := Failure{Diagnosis: record.Diagnosis{Subject: "a Python script", Kind: Error}}
	clean := func(text string) string { return record.Mask(plain(text)) }
	output, exception, traceback := clean(end.Output), clean(end.Exception), clean(end.Traceback)
	if end.Program != "" {
		f.Subject = filepath.Base(end.Program)
	}
	// The message of an exception may hold all that a tool printed.
	if text := cmp.Or(strings.TrimSpace(output), exception); !f.readConfigure(ctx, text) {
		f.readTools(text, f.askBuiltin(ctx, []byte(text)))
	}
	if f.First.Severity == "" && strings.TrimSpace(output) == "" {
		lines := strings.Split(exception, "\n")
		f.First = lastLines(strings.Join(firstFew(lines, tailLines), "\n"))
		f.Own, f.OwnLine = driver.Location{File: end.File, Line: end.Line}, clean(end.Source)
	}
	if f.First.Severity == "" {
		// The last exception of a chain is asked first, then those that led to it.
		last := traceback[max(0, strings.LastIndex(traceback, "Traceback (most recent call last)")):]
		f.facts = append(f.facts, messages.Match(last), messages.Match(traceback))
	}
	return f
}

// configureErrors match the first error of a tool that prepares a build. Their groups
// are the file, the line and the message, which may go on for several lines.
var configureErrors = sync.OnceValue(func() []*regexp.Regexp {
	return mapped([]string{
		`^CMake Error(?: (?:at|in) (.+?)(?::(\d+))?(?: \(\w+\))?)?:(.*(?:\n(?: .*)?)*)`,
		`^(\S*meson(?:\.build|\.options|_options\.txt))(?::(\d+):\d+)?: ERROR: (.*(?:\n.+){0,3})`,
		`^()()configure: error: (.*(?:\n.*){0,4})`,
		`^(\S+\.(?:pyx|pxd|pxi)):(\d+):\d+: (.*)`,
	}, func(pattern string) *regexp.Regexp { return regexp.MustCompile("(?m)" + pattern) })
})

// readConfigure reports whether an output has such an error, and if so sets the first
// error and the facts from it.
func (f *Failure) readConfigure(ctx context.Context, output string) bool {
	output = output[max(0, len(output)-1<<20):]
	for _, pattern := range configureErrors() {
		at := pattern.FindStringSubmatchIndex(output)
		if at == nil {
			continue
		}
		group := func(n int) string { return output[max(0, at[2*n]):max(0, at[2*n+1])] }
		// CMake wraps its paragraphs.
		paragraphs := distinct(mapped(strings.Split(group(3), "\n\n"), func(p string) string { return strings.Join(strings.Fields(p), " ") }))
		if len(paragraphs) == 0 {
			continue
		}
		line, _ := strconv.Atoi(group(2))
		f.inConfigure, f.Errors = true, 1
		f.First = driver.Diagnostic{Severity: driver.Error, Location: driver.Location{File: group(1), Line: line}, Message: paragraphs[0], Excerpt: firstFew(paragraphs[1:], 2)}
		// A test of the compiler that failed is quoted with the compiler's own words.
		quoted := regexp.MustCompile(`(?m)^ +`).ReplaceAllString(group(3), "")
		for _, d := range firstFew(errorsIn(f.askBuiltin(ctx, []byte(quoted))), 1) {
			f.facts, f.First.Excerpt = append(f.facts, d.Fact), []string{d.Message}
		}
		f.facts = append(f.facts, messages.Match(strings.Join(paragraphs, " ")))
		return true
	}
	return false
}
