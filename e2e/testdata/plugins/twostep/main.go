// Twostep is the gcc driver, but plans each compile as two actions.
package main

import (
	"context"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/gcc"
)

type twoStep struct{ driver.Driver }

func (d twoStep) Analyze(ctx context.Context, req driver.AnalyzeRequest) (driver.Plan, error) {
	plan, err := d.Driver.Analyze(ctx, req)
	if plan.Kind != driver.Compile {
		return plan, err
	}
	text, tool := driver.Scratch+"/source.i", plan.Args[0]
	plan.Actions = []driver.Action{
		{Name: "preprocess", Args: []string{tool, "-E", plan.Source, "-o", text}, Inputs: []string{plan.Source}, Outputs: []driver.Output{{Path: text}}},
		{Name: "translate", Args: []string{tool, "-c", text, "-o", plan.Outputs[0].Path}, Inputs: []string{text}, Outputs: plan.Outputs[:1]},
	}
	if slices.Contains(plan.Args, "-DSPLIT_FAILS") {
		plan.Actions[1].Args = append(plan.Actions[1].Args, "--no-such-option")
	}
	return plan, err
}

func main() { driver.Serve(twoStep{gcc.New()}) }
