package ninja_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

const bareReturn = "a line ends in a bare carriage return (CR); save the file with LF or CRLF line ends"

// Whichever line ends are bare CRs, no statement is dropped without a word.
func TestBareCarriageReturnsAreNamed(t *testing.T) {
	inFolder(t)
	lines := []string{"# head", "rule r", "  # inside", "  command = c $", "    d", "", "build a: r", "# next", "build b: r a"}
	rapid.Check(t, func(r *rapid.T) {
		var text strings.Builder
		for _, line := range lines {
			text.WriteString(line + rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(r, "end"))
		}
		write(t, "build.ninja", "include inner\n", "inner", text.String())
		var said []string
		g, err := ninja.Load("build.ninja", ninja.Options{Warn: func(message string) { said = append(said, message) }})
		if err != nil {
			said = append(said, err.Error())
		} else if g.NumSteps() == 2 {
			return
		}
		if len(said) == 0 || !strings.HasPrefix(said[0], "inner:") || !strings.Contains(said[0], "carriage return") {
			r.Fatalf("said %q", said)
		}
	})
}

func TestAFileOfBareCarriageReturnsIsRefused(t *testing.T) {
	inFolder(t)
	for text, line := range map[string]string{
		"# made by a tool\rbuild a: phony\r":   "1",
		"# made by a tool\rbuild a: phony\r\n": "1",
		"x = 1\ny = a\rb\n":                    "2",
		"x = 1\n\n# tail\rbuild a: phony\r":    "3",
	} {
		write(t, "build.ninja", text)
		if _, err := ninja.Load("build.ninja", ninja.Options{}); err == nil || err.Error() != "build.ninja:"+line+": "+bareReturn {
			t.Errorf("%q: got %v", text, err)
		}
	}
	write(t, "build.ninja", "build a: phony || dd\n  dyndep = dd\n", "dd", "ninja_dyndep_version = 1\nbuild a: dyndep\n# note\r  restat = 1\n")
	g, err := ninja.Load("build.ninja", ninja.Options{})
	if err != nil {
		t.Fatal(err)
	}
	file, _ := g.Lookup("dd")
	if err := ninja.LoadDyndep(g, file); err == nil || err.Error() != "dd:3: "+bareReturn {
		t.Errorf("a dyndep file: got %v", err)
	}
}
