package ninja

import (
	"fmt"
	"slices"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// The lists of a build statement, in their order.
const (
	listOutputs = iota
	listImplicitOutputs
	listInputs
	listImplicitInputs
	listOrderOnly
	listValidations
	numLists
)

func (p *parser) parseBuild() {
	var ends [numLists]int // of each list in paths
	paths := p.templates[:0]
	endList := func(list int, longer []template) { paths, ends[list] = longer, len(longer) }

	endList(listOutputs, p.paths(paths))
	endList(listImplicitOutputs, p.pathsAfter(tokenPipe, paths))
	if len(paths) == 0 {
		p.fail("expected path")
	}
	p.expect(tokenColon)
	context := stepContext{rule: p.findRule(p.name("expected build command name"))}
	endList(listInputs, p.paths(paths))
	endList(listImplicitInputs, p.pathsAfter(tokenPipe, paths))
	endList(listOrderOnly, p.pathsAfter(tokenPipePipe, paths))
	endList(listValidations, p.pathsAfter(tokenPipeAt, paths))
	p.expect(tokenNewline)
	context.scope = p.parseStepScope()
	p.templates = paths

	spec := graph.Spec{Traits: graph.Traits{
		Phony: context.rule == phonyRule, Pool: p.findPool(context), Dyndep: graph.NoFile,
	}}
	ids := p.ids[:0]
	for _, path := range paths {
		if p.err != nil {
			return
		}
		ids = append(ids, p.graph.Mention(p.evaluatePath(path, context.scope)))
	}
	p.ids = ids
	start := 0
	for list, files := range [numLists]*[]graph.FileID{
		&spec.Outputs, &spec.ImplicitOutputs, &spec.Inputs, &spec.ImplicitInputs, &spec.OrderOnlyInputs, &spec.Validations,
	} {
		*files, start = ids[start:ends[list]], ends[list]
	}
	if p.err == nil {
		p.addStep(&spec, context)
	}
}

func (p *parser) findRule(name string) ruleID {
	for scope := p.scope; scope != noScope; scope = p.tables.scopes[scope].parent {
		if id, ok := p.rules[scopedName{scope, name}]; ok {
			return id
		}
	}
	p.fail("unknown build rule '%s'", name)
	return phonyRule
}

// parseStepScope reads the variables under a build statement. They cannot refer
// to one another.
func (p *parser) parseStepScope() scopeID {
	t := p.tables
	start := len(t.bindings)
	for p.accept(tokenIndent) {
		t.bindings = append(t.bindings, p.parseBinding())
	}
	if len(t.bindings) == start {
		return p.scope
	}
	return t.addScope(p.scope, start)
}

// earlyValue expands one of the variables that take effect while parsing, in
// the step that p.expander is at.
func (p *parser) earlyValue(name textID, q quoting) []byte {
	e := &p.expander
	e.work = -lookupWork
	value := e.value(name, q)
	p.spend(e.work)
	if IsFatal(e.err) {
		p.stop(e.err)
	} else if e.err != nil {
		p.fail("%v", e.err)
	}
	return value
}

func (p *parser) findPool(context stepContext) graph.PoolID {
	e := &p.expander
	e.stepContext, e.inputs, e.outputs = context, nil, nil
	name := p.earlyValue(namePool, quoted)
	pool, ok := p.pools[string(name)]
	if !ok {
		p.fail("unknown pool name '%s'", name)
	}
	return pool
}

func (p *parser) addStep(spec *graph.Spec, context stepContext) {
	if !p.options.PhonyCycleIsError {
		p.dropPhonyCycle(spec)
	}
	id, err := p.graph.AddStep(*spec)
	if err != nil {
		p.fail("%v", err)
		return
	}
	p.tables.steps = append(p.tables.steps, context)
	p.expander.moveTo(id)
	if dyndep := p.earlyValue(nameDyndep, unquoted); len(dyndep) > 0 {
		path := graph.Canonical(string(dyndep))
		file, ok := p.graph.Lookup(path)
		if !ok || !slices.Contains(p.graph.Inputs(id), file) {
			p.fail("dyndep '%s' is not an input", path)
		}
		p.graph.Traits(id).Dyndep = file
	}
}

// dropPhonyCycle forgives the "build a: phony a" that old versions of CMake wrote.
func (p *parser) dropPhonyCycle(spec *graph.Spec) {
	if !spec.Phony || len(spec.Outputs) != 1 || len(spec.ImplicitOutputs)+len(spec.ImplicitInputs) > 0 {
		return
	}
	isOutput := func(file graph.FileID) bool { return file == spec.Outputs[0] }
	before := len(spec.Inputs) + len(spec.OrderOnlyInputs)
	spec.Inputs = slices.DeleteFunc(spec.Inputs, isOutput)
	spec.OrderOnlyInputs = slices.DeleteFunc(spec.OrderOnlyInputs, isOutput)
	if len(spec.Inputs)+len(spec.OrderOnlyInputs) < before {
		p.warn(fmt.Sprintf("phony target '%s' names itself as an input; ignoring [-w phonycycle=warn]",
			p.graph.Path(spec.Outputs[0])))
	}
}
