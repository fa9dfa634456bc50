// Twostep is the gcc driver, but splits each compile into its stages.
package main

import (
	"context"
	"slices"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/plugins/gcc"
)

type twoStep struct{ driver.Driver }

func (twoStep) Split(_ context.Context, req driver.SplitRequest) (driver.Graph, error) {
	plan := req.Plan
	text, assembly, tool := driver.Scratch+"/source.i", driver.Scratch+"/source.s", plan.Args[0]
	actions := []driver.GraphAction{
		{Name: "preprocess", Args: []string{tool, "-E", plan.Source, "-o", text}, Outputs: []driver.Output{{Path: text}}, Cached: true},
		{Name: "translate", Args: []string{tool, "-S", text, "-o", assembly}, Inputs: []string{text}, Outputs: []driver.Output{{Path: assembly}}, Cached: true},
		{Name: "assemble", Args: []string{tool, "-c", assembly, "-o", plan.Outputs[0].Path}, Inputs: []string{assembly}, Outputs: plan.Outputs[:1]},
	}
	if slices.Contains(plan.Args, "-DUNDECLARED") {
		actions[1].Inputs = nil
	}
	return driver.Graph{Actions: actions}, nil
}

func (twoStep) Transform(context.Context, driver.TransformRequest) (struct{}, error) {
	return struct{}{}, driver.ErrUnsupported
}

func main() { driver.Serve(twoStep{gcc.New()}) }
