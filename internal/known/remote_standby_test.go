package known

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/action"
	"github.com/saggar-build/saggar/internal/files"
	"github.com/saggar-build/saggar/internal/record"
	"github.com/saggar-build/saggar/internal/schedule"
)

func TestAStandbyWhoseOutputWasEditedIsNotTakenOver(t *testing.T) {
	for _, edited := range []bool{false, true} {
		output := filepath.Join(t.TempDir(), "a.o")
		write := func(content string) {
			if err := os.WriteFile(output, []byte(content), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		w := &work{Step: &Step{engine: &Engine{}}, job: &schedule.Job{}, outputs: []driver.Output{{Path: output}}}
		s := w.standBy(t.Context(), &record.Step{})
		<-s.ended
		write("its own")
		if s.keep(&run{Outcome: &action.Outcome{}}); edited {
			write("another's")
		}
		taken, left := s.takeOver(&record.Step{}) != nil, files.Lstat(output).Kind != files.Absent
		if taken == edited || left == edited {
			t.Errorf("edited: %v; taken over: %v; the output is left: %v", edited, taken, left)
		}
	}
}
