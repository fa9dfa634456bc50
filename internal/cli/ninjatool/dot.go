package ninjatool

import (
	"fmt"
	"strings"

	"github.com/saggar-build/saggar/internal/build/graph"
)

func drawGraph(s *session) error {
	targets, err := s.graph.Targets(s.operands)
	if err != nil {
		return err
	}
	d := drawing{session: s, drawn: map[string]bool{}, label: strings.NewReplacer(`\`, "/", `"`, `\"`)}
	s.print("digraph ninja {\nrankdir=\"LR\"\nnode [fontsize=10, shape=box, height=0.25]\nedge [fontsize=10]\n")
	d.drawFiles(targets)
	s.print("}\n")
	return nil
}

type drawing struct {
	*session
	drawn map[string]bool
	label *strings.Replacer
}

// Nodes have names that look like ninja's, which are addresses, but stay the
// same from run to run.
func fileNode(id graph.FileID) string { return fmt.Sprintf(`"0xf%08x"`, id) }
func stepNode(id graph.StepID) string { return fmt.Sprintf(`"0xe%08x"`, id) }

func (d *drawing) isNew(node string) bool {
	before := d.drawn[node]
	d.drawn[node] = true
	return !before
}

func (d *drawing) drawFiles(files []graph.FileID) {
	for _, file := range files {
		if !d.isNew(fileNode(file)) {
			continue
		}
		d.print(fileNode(file), ` [label="`, d.label.Replace(d.graph.Path(file)), "\"]\n")
		if id := d.graph.Producer(file); id != graph.NoStep && d.isNew(stepNode(id)) {
			d.tryDyndep(id)
			d.drawStep(id)
			d.drawFiles(d.graph.Inputs(id))
		}
	}
}

func (d *drawing) drawStep(id graph.StepID) {
	inputs, outputs, rule := d.graph.Inputs(id), d.graph.Outputs(id), d.label.Replace(d.ruleOf(id))
	if len(inputs) == 1 && len(outputs) == 1 {
		d.print(fileNode(inputs[0]), " -> ", fileNode(outputs[0]), ` [label=" `, rule, "\"]\n")
		return
	}
	d.print(stepNode(id), ` [label="`, rule, "\", shape=ellipse]\n")
	for _, output := range outputs {
		d.print(stepNode(id), " -> ", fileNode(output), "\n")
	}
	for i, input := range inputs {
		style := ""
		if i >= len(d.graph.Dependencies(id)) {
			style = " style=dotted"
		}
		d.print(fileNode(input), " -> ", stepNode(id), " [arrowhead=none", style, "]\n")
	}
}
