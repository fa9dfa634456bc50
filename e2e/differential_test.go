package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/saggar-build/saggar/internal/base/testtool"
)

var differentialSeeds = flag.Int("differential.seeds", 8, "how many random projects to build beside ninja")

// TestDifferential makes the same edits in two folders. ninja builds one, and the
// other is built mostly by Saggar and now and then by ninja, so each also has to
// carry on from the other's logs. Both must run the same commands, and end with
// the same files.
func TestDifferential(t *testing.T) {
	t.Parallel()
	ninja, saggar := testtool.Need(t, "ninja"), filepath.Join(bin(), "ninja")
	for seed := range *differentialSeeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			p := newRandomProject(t, uint64(seed))
			for round := range 10 {
				args, tool := p.arguments(), saggar
				if p.chance(5) {
					tool = ninja
				}
				want, got := p.build(ninja, p.folders[0], args), p.build(tool, p.folders[1], args)
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatalf("round %d, %s %s (-ninja +got):\n%s\nhistory:\n%s\n\n%s",
						round, tool, args, diff, strings.Join(p.history, "\n"), p.manifest())
				}
				p.history = append(p.history, fmt.Sprint(tool, " ", args, " ran ", got.Ran))
				// Edits must get a later time than the build, and the next build than them.
				time.Sleep(clockTick)
				for range p.IntN(3) {
					p.edit()
				}
				time.Sleep(clockTick)
			}
		})
	}
}

// clockTick is more than the granularity of file times.
const clockTick = 15 * time.Millisecond

type randomProject struct {
	*rand.Rand
	t       *testing.T
	home    string
	folders [2]string
	steps   []*randomStep
	// files are the sources and outputs that a command can read.
	files   []string
	history []string
	// pools rules out dyndep. With both, ninja 1.13 can run a step twice and crash.
	pools bool
}

type randomStep struct {
	name string
	// statement is the build statement, less its command.
	statement string
	// script is the command, and revision is changed to change the command line.
	script   string
	revision int
	// candidates are what the step may discover as inputs.
	candidates []string
	dyndep     bool
}

const randomSources = 4

func newRandomProject(t *testing.T, seed uint64) *randomProject {
	p := &randomProject{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, home: t.TempDir(), folders: [2]string{t.TempDir(), t.TempDir()}}
	for i := range randomSources {
		p.files = append(p.files, "s"+strconv.Itoa(i))
		p.write(p.files[i], "")
		p.write("h"+strconv.Itoa(i), "")
	}
	p.pools = seed%2 == 0
	count := 4 + p.IntN(12)
	for i := range count {
		p.addStep(i, count)
	}
	p.write("build.ninja", p.manifest())
	time.Sleep(clockTick)
	return p
}

func (p *randomProject) chance(oneIn int) bool { return p.IntN(oneIn) == 0 }

func (p *randomProject) some(names []string, most int) []string {
	var chosen []string
	for range min(p.IntN(most+1), len(names)) {
		chosen = append(chosen, names[p.IntN(len(names))])
	}
	return chosen
}

func (p *randomProject) names() []string {
	var names []string
	for _, step := range p.steps {
		names = append(names, step.name)
	}
	return names
}

func stepName(i int) string { return fmt.Sprintf("d%d/o%d", i%2, i) }

func (p *randomProject) addStep(i, count int) {
	join := func(names []string) string { return strings.Join(names, " ") }
	step := &randomStep{name: stepName(i)}
	inputs, implicit, orderOnly := p.some(p.files, 2), p.some(p.names(), 1), p.some(p.names(), 1)
	defer func() { p.steps = append(p.steps, step) }()
	if p.chance(6) {
		step.statement = fmt.Sprintf("build %s: phony %s || %s\n", step.name, join(append(inputs, implicit...)), join(orderOnly))
		return
	}
	name, list := step.name, "l"+strconv.Itoa(i)
	outputs, reads := []string{name}, join(inputs)
	var bindings, after, before, validation string
	switch kind := p.IntN(7); kind {
	case 0, 1, 2:
		// A generated header needs an order-only input to be there in time.
		generated := p.some(p.files, 1)
		orderOnly, step.candidates = append(orderOnly, generated...), append(generated, "h0", "h1", "h2", "h3")
		inputs, reads = append(inputs, list), reads+" $$(cat "+list+")"
		bindings, after = "  depfile = "+name+".d\n", fmt.Sprintf("; echo %s: $$(cat %s) > %[1]s.d", name, list)
		if kind == 1 {
			bindings += "  deps = gcc\n"
		}
		if kind == 2 {
			bindings, after = "  deps = msvc\n", "; sed 's/^/Note: including file: /' "+list
		}
	case 3:
		if p.pools {
			break
		}
		step.dyndep, step.candidates = true, slices.Clone(p.files)
		before = fmt.Sprintf("build %s.dd: copy %s\n", name, list)
		orderOnly, bindings = append(orderOnly, name+".dd"), "  dyndep = "+name+".dd\n"
		after = "; touch " + name + ".mod"
	case 4:
		outputs = append(outputs, name+".x")
	case 5:
		bindings, reads = "  rspfile = "+list+".rsp\n  rspfile_content = "+name+"\n", reads+" "+list+".rsp"
	}
	if step.candidates != nil {
		p.writeList(i, step)
	}
	write := "echo $$v > $$o"
	switch p.IntN(7) {
	case 0, 1, 2:
		bindings, write = bindings+"  restat = 1\n", `[ "$$(cat $$o 2>/dev/null)" = $$v ] || `+write
	case 3:
		bindings += "  generator = 1\n"
	}
	if p.pools && p.chance(2) {
		bindings += "  pool = " + []string{"one", "console"}[p.IntN(2)] + "\n"
	}
	if p.chance(6) {
		validation = " |@ " + stepName(p.IntN(count))
	}
	// Few values, so that restat often finds an output unchanged.
	step.script = fmt.Sprintf("echo %s >> ran; [ ! -e fail%d ] || exit 3; set -- $$(cat /dev/null %s 2>/dev/null | cksum); "+
		"m=2; for o in %s; do v=$$(($$1 %% m)); m=3; %s; done%s", name, i, reads, join(outputs), write, after)
	step.statement = fmt.Sprintf("%sbuild %s | %s: run %s | %s || %s%s\n%s",
		before, name, join(outputs[1:]), join(inputs), join(implicit), join(orderOnly), validation, bindings)
	p.files = append(p.files, outputs...)
}

// writeList chooses anew what a step discovers.
func (p *randomProject) writeList(i int, step *randomStep) {
	chosen := p.some(step.candidates, 3)
	content := strings.Join(chosen, "\n") + "\n"
	if step.dyndep {
		content = fmt.Sprintf("ninja_dyndep_version = 1\nbuild %s | %[1]s.mod: dyndep | %s\n", step.name, strings.Join(chosen, " "))
	}
	p.write("l"+strconv.Itoa(i), content)
}

func (p *randomProject) manifest() string {
	var text strings.Builder
	text.WriteString("pool one\n  depth = 1\nrule run\n  command = $script\n" +
		"rule copy\n  command = echo $out >> ran; cmp -s $in $out || cp $in $out\n  restat = 1\n")
	for _, step := range p.steps {
		text.WriteString(step.statement)
		if step.script != "" {
			fmt.Fprintf(&text, "  script = : %d; %s\n", step.revision, step.script)
		}
	}
	return text.String()
}

func (p *randomProject) write(name, content string) {
	p.history = append(p.history, fmt.Sprintf("write %s %.80q", name, content))
	for _, folder := range p.folders {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644); err != nil && !os.IsNotExist(err) {
			p.t.Fatal(err)
		}
	}
}

func (p *randomProject) remove(name string) {
	p.history = append(p.history, "remove "+name)
	for _, folder := range p.folders {
		_ = os.Remove(filepath.Join(folder, name))
	}
}

func (p *randomProject) edit() {
	i, source := p.IntN(len(p.steps)), strconv.Itoa(p.IntN(randomSources))
	switch step := p.steps[i]; p.IntN(16) {
	case 0, 1:
		step.revision ^= 1
		p.write("build.ninja", p.manifest())
	case 2, 3:
		p.remove(step.name + []string{"", "", ".x", ".d", ".mod", ".dd"}[p.IntN(6)])
	case 4:
		p.write(step.name, "edited")
	case 5:
		p.write("fail"+strconv.Itoa(i), "")
	case 6:
		for i := range p.steps {
			p.remove("fail" + strconv.Itoa(i))
		}
	case 7:
		p.remove([]string{"h" + source, "h" + source, ".ninja_log", ".ninja_deps"}[p.IntN(4)])
	case 8, 9:
		if step.candidates != nil {
			p.writeList(i, step)
		}
	case 10, 11:
		p.write("h"+source, strconv.Itoa(p.IntN(3)))
	default:
		p.write("s"+source, strconv.Itoa(p.IntN(3)))
	}
}

// arguments go on after failures, since which steps start before one is a race.
func (p *randomProject) arguments() []string {
	args := []string{"-k0", "-j" + strconv.Itoa(1+p.IntN(3))}
	if p.chance(3) {
		args = append(args, p.some(p.names(), 2)...)
	}
	return args
}

// buildOutcome is what the two builds must agree on.
type buildOutcome struct {
	ExitCode int
	Messages []string
	Ran      []string
	Files    map[string]string
}

func (p *randomProject) build(tool, folder string, args []string) buildOutcome {
	command := exec.Command(tool, args...)
	command.Dir, command.Env = folder, []string{"PATH=/usr/bin:/bin", "SAGGAR_HOME=" + p.home}
	output, err := command.CombinedOutput()
	if command.ProcessState == nil {
		p.t.Fatal(err)
	}
	outcome := buildOutcome{ExitCode: command.ProcessState.ExitCode(), Files: map[string]string{}}
	for line := range strings.Lines(string(output)) {
		if strings.HasPrefix(line, "ninja: ") || strings.HasPrefix(line, "FAILED: ") {
			outcome.Messages = append(outcome.Messages, line)
		}
	}
	ran, _ := os.ReadFile(filepath.Join(folder, "ran"))
	_ = os.Remove(filepath.Join(folder, "ran"))
	outcome.Ran = strings.Fields(string(ran))
	slices.Sort(outcome.Ran)
	slices.Sort(outcome.Messages)
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name[0] != '.' {
			var content []byte
			content, err = os.ReadFile(filepath.Join(folder, name))
			outcome.Files[name] = string(content)
		}
		return err
	})
	if err != nil {
		p.t.Fatal(err)
	}
	return outcome
}
