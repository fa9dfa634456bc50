package drivertest

import (
	"os"
	"strings"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/toolchain"
)

// Recipe builds something from commands that the driver spells. Each must be
// one that the driver understands and would cache, and must write what its
// Spelling promises.
type Recipe struct {
	Name  string
	Files Files
	Setup [][]string
	Steps []Step
	// Run, if set, is a last command that must succeed, such as the program
	// that was built. Its output must hold Prints.
	Run    []string
	Prints string
}

// Step is one compile, archive or link of a Recipe.
type Step struct {
	// Program is identified, and becomes the request's Tool.
	Program string
	Request driver.SpellRequest
}

func (h *host) checkRecipe(t *testing.T, r Recipe) {
	p := h.newProject(t, "project", r.Files, nil, r.Setup)
	for _, step := range r.Steps {
		step.Request.Tool, step.Request.Dir = h.identify(p, step.Program), p.dir
		spelling, err := ask(t, h.driver, driver.Driver.Spell, step.Request)
		must(t, err)
		for _, args := range spelling.Commands {
			req := h.request(p, args)
			if refused := h.succeed(p, req, h.analyze(t, req), nil).uncacheable(); refused != "" {
				t.Errorf("the spelled command %q is not cached: %s", args, refused)
			}
		}
		// An empty Depfile resolves to the folder, which exists.
		for _, output := range append([]string{step.Request.Output, spelling.Depfile}, spelling.SideOutputs...) {
			if _, err := os.Stat(toolchain.Abs(p.dir, output)); err != nil {
				t.Errorf("the spelled commands %q did not write %s", spelling.Commands, output)
			}
		}
	}
	if len(r.Run) == 0 {
		return
	}
	if output := p.mustRun(r.Run); !strings.Contains(string(output), r.Prints) {
		t.Errorf("%q printed %q, want %q", r.Run, output, r.Prints)
	}
}
