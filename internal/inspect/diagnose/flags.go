package diagnose

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/toolchain/include"
)

// removing returns a finding whose remedy is to take an option from where it came.
func (q *inquiry) removing(name driver.FactKind, meaning string, option driver.Option) finding {
	from := q.originOf(option)
	f := found(name, meaning+from.String(), fmt.Sprintf("remove %s from %s", flagText(option.Words), from.where()))
	f.change = &change{remove: []driver.Option{option}}
	if option.Kind == driver.Define && from.isOthers() {
		name, _, _ := strings.Cut(option.Value, "=")
		return q.adding(driver.FactKind(f.Name), f.Meaning, q.spell(driver.Undefine, name))
	}
	return f
}

// replacing is removing, with other words in the option's place.
func (q *inquiry) replacing(name driver.FactKind, meaning string, option driver.Option, words []string) finding {
	from := q.originOf(option, asWord(cmp.Or(option.Value, option.Words[0])))
	f := found(name, meaning+from.String(), fmt.Sprintf("change %s to %s in %s", flagText(option.Words), flagText(words), from.where()))
	f.change = &change{remove: []driver.Option{option}, add: words}
	return f
}

// optionWith returns the option that is a text, or else one that holds it.
func (q *inquiry) optionWith(text string) (driver.Option, bool) {
	for _, matches := range []func(word string) bool{
		func(word string) bool { return word == text },
		func(word string) bool { return strings.HasPrefix(word, text) && strings.Contains(word, " ") },
		func(word string) bool { return strings.Contains(word, text) },
	} {
		for _, option := range slices.Backward(q.options) {
			if slices.ContainsFunc(option.Words, matches) && (slices.Contains(option.Words, text) || option.Kind == "" || option.Kind == driver.Standard || option.Kind == driver.WarningsAsErrors) {
				return option, true
			}
		}
	}
	return driver.Option{Words: []string{text}}, false
}

func (q *inquiry) refusedFlag(fact driver.Fact) []finding {
	option, inCommand := q.optionWith(fact.Name)
	meaning := cmp.Or(fact.Problem.Cause, fmt.Sprintf("%s does not take %s", q.toolName(), flagText(option.Words)))
	word := option.Words[len(option.Words)-1]
	var f finding
	switch from := q.originOf(option); {
	case strings.Contains(word, " ") && inCommand:
		f = q.replacing(fact.Kind, flagText([]string{word})+" is passed as one argument", option, slices.Concat(option.Words[:len(option.Words)-1], strings.Fields(word)))
		f.Remedy = "give each of its words as an item of its own, in " + from.where()
	case from.fromPython:
		compiler := filepath.Base(submatch(`^(\S+)`, q.pythonConfig("CC")))
		return found(fact.Kind, meaning+from.String(), "set CC and CXX to a compiler like the one that built it"+when(compiler != ".", " (%s)", compiler)+", or use another Python").only()
	case from.fromTorch:
		return found(fact.Kind, meaning+from.String(), "use a compiler that this PyTorch supports").only()
	case len(fact.Flags) > 0:
		f = q.replacing(fact.Kind, meaning, option, fact.Flags)
	default:
		f = q.removing(fact.Kind, meaning, option)
		f.Remedy = cmp.Or(fact.Problem.Remedy, f.Remedy)
	}
	if fact.Problem.Cause != "" && len(fact.Flags) == 0 {
		// Such a flag seldom comes alone, and its value is then taken for a file.
		f.Remedy += ", with any others of its sort"
	}
	return f.only()
}

func (q *inquiry) needsFlag(fact driver.Fact) []finding {
	return q.adding(fact.Kind, fact.Problem.Cause, driver.Option{Words: fact.Flags}).only()
}

func (q *inquiry) warningAsError(fact driver.Fact) []finding {
	meaning := q.toolName() + " treats this as an error, where older compilers only warned"
	for _, option := range q.optionsOf(driver.WarningsAsErrors) {
		if option.Value == "" || strings.HasPrefix(fact.Name, option.Value) {
			meaning = fmt.Sprintf("this is only a warning, which %s makes an error%s", flagText(option.Words), q.originOf(option, `\bwerror\b`, "COMPILE_WARNING_AS_ERROR"))
		}
	}
	if len(q.options) == 0 {
		meaning = "this is a warning that is treated as an error"
	}
	f := q.adding(fact.Kind, meaning, driver.Option{Words: fact.Flags})
	f.Remedy = "correct the code, or " + f.Remedy + ", after the others"
	return f.only()
}

func (q *inquiry) disabledByMacro(fact driver.Fact) []finding {
	defined := where(q.optionsOf(driver.Define), func(o driver.Option) bool { return hasAnyPrefix(o.Value, distinct([]string{fact.Name, fact.Other})...) })
	if len(defined) == 0 {
		// The error is then an ordinary one, and the driver's account does not hold.
		return []finding{{unsure: true}}
	}
	undefine := mapped(defined, func(o driver.Option) driver.Option { return q.spell(driver.Undefine, strings.Split(o.Value, "=")[0]) })
	return q.adding(fact.Kind, fmt.Sprintf("%s by %s%s", fact.Problem.Cause, defined[0].Value, q.originOf(defined[0])), undefine...).only()
}

// standard returns the option that chooses the language's, which may be empty.
func (q *inquiry) standard() driver.Option {
	for _, option := range slices.Backward(q.optionsOf(driver.Standard)) {
		return option
	}
	return driver.Option{}
}

// standardYear orders standards such as "gnu++17" and "c99". It is 0 for other text.
func standardYear(standard string) int {
	suffix := standard[max(0, len(standard)-2):]
	n, err := strconv.Atoi(cmp.Or(map[string]string{"0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23", "2c": "26", "st": "26"}[suffix], suffix))
	switch {
	case err != nil:
		return 0
	case n > 80:
		return 1900 + n
	}
	return 2000 + n
}

// needsStandard explains that a subject compiles only under another standard.
func (q *inquiry) needsStandard(needed, subject string) []finding {
	meaning, chosen := fmt.Sprintf("%s needs %s", subject, strings.ToUpper(strings.Replace(needed, "gnu", "c", 1))), q.standard()
	if strings.HasPrefix(chosen.Value, "gnu++") {
		needed = strings.Replace(needed, "c++", "gnu++", 1)
	}
	wanted := q.spell(driver.Standard, needed)
	if chosen.Value == "" || len(wanted.Words) == 0 {
		return q.adding(driver.NeedsStandard, meaning+when(len(q.options) > 0, ", which is not the default of %s", q.toolName()), wanted).only()
	}
	meaning += ", and the command has " + flagText(chosen.Words)
	number := literal(chosen.Value[max(0, len(chosen.Value)-2):])
	from := q.originOf(chosen, `(?i)(?:_STANDARD|c(?:pp|xx)_std)\W+(?:c\+\+|gnu\+\+)?`+number+`\b`, `cxx_std_`+number)
	if from.isOthers() {
		return q.adding(driver.NeedsStandard, meaning+from.String(), wanted).only()
	}
	f := found(driver.NeedsStandard, meaning+from.String(), fmt.Sprintf("change it to %s in %s", flagText(wanted.Words), from.where()))
	f.change = &change{remove: q.optionsOf(driver.Standard), add: wanted.Words}
	return f.only()
}

// tooOldForTorch explains any error in PyTorch's headers, if the command asks for an
// older standard than they say they need.
func (q *inquiry) tooOldForTorch() []finding {
	t := q.torch()
	if t == nil || q.standard().Value == "" || q.First.Fact.Kind == driver.MissingHeader || !files.Within(q.abs(q.First.Location.File), t.include()) {
		return nil
	}
	path := filepath.Join(t.include(), "ATen", "ATen.h")
	line := slices.IndexFunc(strings.Split(text(path), "\n"), include.IsErrorDirective)
	return where(q.underConditions(driver.Location{File: path, Line: line + 1}, t.String()), func(f finding) bool { return f.Name == string(driver.NeedsStandard) })
}

// newerStandard is a guess, for an error in another's header under an old standard.
func (q *inquiry) newerStandard() (findings []finding) {
	chosen := q.standard().Value
	if !strings.Contains(chosen, "++") || q.First.Location.Line == 0 || q.First.Location.File == "" || q.abs(q.First.Location.File) == q.source() {
		return nil
	}
	for _, newer := range []string{"c++17", "c++20"} {
		if standardYear(chosen) < standardYear(newer) {
			f := q.needsStandard(newer, q.short(q.abs(q.First.Location.File)))[0]
			f.unsure = true
			findings = append(findings, f)
		}
	}
	return findings
}
