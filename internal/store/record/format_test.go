package record

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/saggar-build/saggar/internal/base/codec"
)

// A later version adds fields of each sort to every message, and a kind of frame.
func TestUnknownFieldsAndFramesAreSkipped(t *testing.T) {
	later := func(known func(coder)) func(coder) {
		return func(c coder) {
			c.texts(900, &[]string{"a warning"})
			known(c)
			list(c, 901, &[]Command{{Path: "an action"}}, (*Command).fields)
			number(c, 902, new(7))
		}
	}
	build := Build{Args: []string{"saggar"}, Start: time.Unix(5, 6), ExitCode: 2, Counts: Counts{Ran: 1}}
	step := Step{Outputs: []string{"a.o"}, Rule: "a warning", Result: Ran, Inputs: headers(3)}

	var tables tableWriter
	tables.startStep(0)
	body := messageWriter{tables: &tables}
	later(step.fields)(&body)
	file := codec.Encoder{Data: []byte(magic)}
	appendFrame(&file, beginFrame, later(build.beginFields))
	appendFrame(&file, 99, later(build.beginFields))
	appendFrame(&file, stepFrame, later((&stepPayload{tables.newStrings.Data, tables.newEntries.Data, body.data}).fields))
	appendFrame(&file, endFrame, later(build.endFields))

	p := parsePart("id", 0, file.Data)
	build.ID, build.Finished, step.ID = "id", true, "id.1"
	if diff := cmp.Diff(build, p.build) + cmp.Diff(&step, p.step(0, Full), cmpopts.EquateEmpty()); diff != "" || p.torn {
		t.Errorf("torn is %v: %s", p.torn, diff)
	}
}
