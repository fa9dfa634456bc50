package relay

import (
	"regexp"
	"strings"
	"testing"
)

func TestSilenceNamesRunningStepsWithoutFolders(t *testing.T) {
	var out strings.Builder
	l := &Listener{out: &out}
	l.receive(message{Step: "1", Label: "Compiling Cython source /tmp/pip-install-1/ext/src/a.pyx"})
	l.receive(message{Step: "2", Label: "compile src/b.cpp"})
	l.breakSilence()
	if want := `^saggar: running: Compiling Cython source a.pyx \(\w+\), compile b.cpp \(\w+\)\n$`; !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("it printed %q", out.String())
	}
}
