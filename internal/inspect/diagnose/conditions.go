package diagnose

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain/include"
)

// errorDirective explains a header's own refusal, by the condition that led to it.
func (q *inquiry) errorDirective() []finding {
	if q.First.Fact.Kind != "" || !include.IsErrorDirective(q.sourceLine(q.step, q.First.Location)) {
		return nil
	}
	findings := q.underConditions(q.First.Location, q.short(q.abs(q.First.Location.File)))
	for _, f := range findings {
		if f.change != nil {
			f.change.preprocessing = true
		}
	}
	return findings
}

// underConditions looks at the conditions around a line, for one that the command decides.
// subject is what depends on them.
func (q *inquiry) underConditions(at driver.Location, subject string) (findings []finding) {
	for _, condition := range firstFew(include.Conditions([]byte(text(q.abs(at.File))), at.Line), 2) {
		// Whichever way a test is written, its number is the first value on one side.
		bound := func(macro string) int {
			match := regexp.MustCompile(macro + `\)?\s*(<=?|>=?)\s*(\d+)`).FindStringSubmatch(condition)
			if match == nil {
				return 0
			}
			n, _ := strconv.Atoi(match[2])
			if match[1] == "<=" || match[1] == ">" {
				n++
			}
			return n
		}
		if date := bound("__cplusplus"); date > 0 {
			dates := []int{201103, 201402, 201703, 202002, 202302}
			i, _ := slices.BinarySearch(dates, date)
			if needed := fmt.Sprintf("c++%d", dates[min(i, len(dates)-1)]/100%100); standardYear(q.standard().Value) < standardYear(needed) {
				findings = append(findings, q.needsStandard(needed, subject)...)
			}
		}
		if n := bound("__CUDA_ARCH__"); n > 0 {
			findings = append(findings, q.needsArchitecture(strconv.Itoa((n+9)/10), subject)...)
		}
		if n := bound("__GNUC__"); q.tool.Family == "gcc" && !q.tool.AtLeast(n, 0) {
			findings = append(findings, q.oldCompiler(fmt.Sprintf("what %s needs, which gcc %d has", subject, n))...)
		}
		for _, macro := range distinct(regexp.MustCompile(`[A-Za-z_]\w+`).FindAllString(condition, -1)) {
			if feature := q.spell(driver.Feature, macro); len(feature.Words) > 0 && !slices.Contains(q.command.Args, feature.Words[len(feature.Words)-1]) {
				findings = append(findings, q.adding(driver.NeedsFlag, fmt.Sprintf("%s depends on %s, which the compiler defines only when asked", subject, macro), feature))
			}
			for _, option := range q.optionsOf(driver.Define) {
				if name, _, _ := strings.Cut(option.Value, "="); name == macro {
					findings = append(findings, q.removing(driver.DisabledByMacro, fmt.Sprintf("%s depends on %s, and the command defines %s", subject, macro, option.Value), option))
				}
			}
		}
	}
	return findings
}
