package drivertest

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// graphRun is the actions of a graph, run in order.
type graphRun struct {
	*host
	p       *project
	env     []string
	scratch string
	// passed holds the declared files in the scratch folder, by their paths in the graph.
	passed map[string][]byte
}

// checkGraph requires of a Splitter's actions the planned command's files and messages.
func (h *host) checkGraph(p *project, start snapshot, req driver.AnalyzeRequest, planned outcome, required bool) {
	t := p.t
	p.restore(start)
	req.Observed = true
	plan := h.analyze(t, req)
	r := &graphRun{host: h, p: p, env: pin(req.Tool, plan, p.env), scratch: t.TempDir(), passed: map[string][]byte{}}
	graph, err := ask(t, h.driver, optional(driver.Splitter.Split), driver.SplitRequest{AnalyzeRequest: req, Plan: plan, Env: r.env})
	if err != nil || len(graph.Actions) == 0 {
		if required {
			t.Errorf("Split gave no graph: %v", err)
		}
		return
	}
	printed := graph.Output
	for _, a := range graph.Actions {
		output, wrote := r.run(a)
		if maps.Copy(r.passed, wrote); !a.Internal {
			printed = append(printed, output...)
		}
		if a.Early != nil {
			r.checkEarly(a, output)
		}
	}
	if diff := cmp.Diff(string(planned.output), string(printed)); diff != "" {
		t.Errorf("the command prints other text (- as planned, + as a graph):\n%s", diff)
	}
	compare(t, "as planned and as a graph", planned.wrote, p.snapshot().since(start), everything)
}

func (r *graphRun) place(texts ...string) []string { return expand(texts, driver.Scratch, r.scratch) }

// run gives an action a scratch folder that holds only its Inputs, and returns its Outputs there.
func (r *graphRun) run(a driver.GraphAction) (output []byte, wrote map[string][]byte) {
	t := r.p.t
	must(t, os.RemoveAll(r.scratch))
	must(t, os.Mkdir(r.scratch, 0o777))
	for _, path := range a.Inputs {
		content, ok := r.passed[path]
		if !ok {
			t.Fatalf("the action %s reads %s, which no earlier one writes", a.Name, path)
		}
		must(t, os.WriteFile(r.place(path)[0], content, 0o666))
	}
	var outputs []string
	for _, o := range a.Outputs {
		outputs = append(outputs, o.Path)
	}
	if a.Transform != "" {
		_, err := ask(t, r.driver, optional(driver.Splitter.Transform), driver.TransformRequest{Transform: a.Transform, Inputs: r.place(a.Inputs...), Outputs: r.place(outputs...)})
		must(t, err)
	} else {
		p, code := *r.p, 0
		p.env = r.place(toolchain.Setenv(r.env, a.Env...)...)
		if output, code = p.run(driver.Command{Args: r.place(a.Args...), Dir: p.dir, Env: p.env}); code != 0 {
			t.Fatalf("the action %s, with only its Inputs in Scratch, exited %d:\n%s", a.Name, code, output)
		}
	}
	wrote = map[string][]byte{}
	for _, path := range outputs {
		if strings.HasPrefix(path, driver.Scratch) {
			var err error
			wrote[path], err = os.ReadFile(r.place(path)[0])
			must(t, err)
		}
	}
	return output, wrote
}

// checkEarly follows the action's own run.
func (r *graphRun) checkEarly(a driver.GraphAction, want []byte) {
	early := a.Early
	a.Args, a.Outputs = early.Args, append(slices.Clip(a.Outputs), driver.Output{Path: early.Guess})
	a.Inputs = slices.DeleteFunc(slices.Clone(a.Inputs), func(path string) bool { return path == early.Input })
	output, wrote := r.run(a)
	if !bytes.Equal(wrote[early.Guess], r.passed[early.Input]) {
		return
	}
	for path, content := range wrote {
		if path != early.Guess && !bytes.Equal(content, r.passed[path]) || !bytes.Equal(output, want) {
			r.p.t.Errorf("the action %s guesses right when it starts early, but its messages or its %s differ", a.Name, path)
		}
	}
}
