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
	l.printRunning()
	if want := `^saggar: running: Compiling Cython source a.pyx \(\w+\), compile b.cpp \(\w+\)\n$`; !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("it printed %q", out.String())
	}
}

func TestWaitingStepsAreOnlyCounted(t *testing.T) {
	var out strings.Builder
	l := &Listener{out: &out}
	for _, m := range []message{{Step: "1", Label: "a"}, {Step: "2", Label: "b"}, {Step: "1", Waits: true}, {Step: "2", Waits: true}, {Step: "2", Label: "b"}} {
		l.receive(m)
	}
	l.printRunning()
	if want := `^saggar: running: b \(\w+\); 1 waiting\n$`; !regexp.MustCompile(want).MatchString(out.String()) {
		t.Errorf("it printed %q", out.String())
	}
}
