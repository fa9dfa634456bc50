package ninja

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// recipes expands a manifest's steps when they are asked for.
type recipes struct {
	// files is a copy, so that a build may extend the graph meanwhile.
	files graph.Declared
	// tables are not read from a stored graph until a step needs them.
	tables func() (*tables, error)
}

// Recipe implements graph.Recipes. Like ninja, it reports only now a fault that
// matters to this step alone.
func (r *recipes) Recipe(id graph.StepID) (graph.Recipe, error) {
	t, err := r.tables()
	if err != nil {
		return graph.Recipe{}, err
	}
	e := expander{tables: t, files: &r.files, out: make([]byte, 0, 2048)}
	e.moveTo(id)
	recipe := graph.Recipe{
		Rule:            r.RuleOf(id),
		Depfile:         e.text(nameDepfile, unquoted),
		ResponseFile:    e.text(nameResponseFile, unquoted),
		Command:         e.text(nameCommand, quoted),
		ResponseContent: e.text(nameResponseContent, quoted),
		Description:     e.text(nameDescription, quoted),
		IncludePrefix:   e.text(nameIncludePrefix, quoted),
	}
	e.setFlags(&graph.Traits{})
	if e.err != nil && !IsFatal(e.err) {
		return recipe, fmt.Errorf("the step that makes '%s': %w", r.files.FirstOutput(id), e.err)
	}
	return recipe, e.err
}

// RuleOf implements graph.Rules.
func (r *recipes) RuleOf(id graph.StepID) string {
	t, err := r.tables()
	if err != nil {
		return ""
	}
	return t.text.At(t.rules[t.steps[id].rule].name)
}

// Rules implements graph.Rules.
func (r *recipes) Rules() []graph.Rule {
	t, err := r.tables()
	if err != nil {
		return nil
	}
	var rules []graph.Rule
	for i := range t.rules {
		rule := &t.rules[i]
		if rule.scope != topScope {
			continue
		}
		var description strings.Builder
		for _, term := range t.termsOf(rule, nameDescription) {
			if term.isVariable {
				description.WriteString("${" + t.text.At(term.text) + "}")
			} else {
				description.WriteString(t.text.At(term.text))
			}
		}
		rules = append(rules, graph.Rule{
			Name: t.text.At(rule.name), Description: description.String(), HasDescription: rule.binds(nameDescription),
		})
	}
	slices.SortFunc(rules, func(a, b graph.Rule) int { return strings.Compare(a.Name, b.Name) })
	return rules
}
