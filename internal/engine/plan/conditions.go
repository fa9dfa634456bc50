package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/internal/base/digest"
	"github.com/saggar-build/saggar/internal/base/files"
	"github.com/saggar-build/saggar/internal/engine/registry"
	"github.com/saggar-build/saggar/internal/engine/relocate"
	"github.com/saggar-build/saggar/toolchain"
)

// Conditions are what a known step depends on besides files, as text that the
// folder's state stores once for all the steps that share it. Each condition is
// four fields that end in NUL: kind, name, detail, and the value that it had.
type Conditions string

const conditionFields = 4

// The kinds of condition.
const (
	onFolder = "folder"
	// onSetting has the setting's variable as its name.
	onSetting = "setting"
	// onRelocation is whether the build is relocated, which a setting of auto
	// leaves to the caller.
	onRelocation = "relocation"
	// onVariable has a digest as its value, since the state is no place for secrets.
	onVariable = "variable"
	// onProgram is a search for a program, from the folder in detail.
	onProgram = "program"
	// onTool has the tool's digest as its detail, to check against the lock.
	onTool    = "tool"
	onMachine = "machine"
	// onSearch has a variable that lists folders, what is sought there, and a digest of
	// what they offer.
	onSearch = "search"
	// onGPUs has a GPU compiler as its detail, and the GPUs to compile for as its value.
	onGPUs = "gpus"
	// onTail always holds. It marks a step that has a Tail.
	onTail = "tail"
	// onNothing never holds. Its detail says why.
	onNothing = "never"
)

// Conditions returns the step's own, with their present values. Its run had the inputs,
// and used the whole values of these among its influences.
func (n *Node) Conditions(inputs []files.FileState, used []string) Conditions {
	p := n.Planner
	var all []string
	add := func(kind, name, detail string) {
		if condition := strings.Join([]string{kind, name, detail, p.evaluate(kind, name, detail), ""}, "\x00"); !slices.Contains(all, condition) {
			all = append(all, condition)
		}
	}
	if n.Tail != nil {
		add(onTail, "", "")
	}
	add(onFolder, "", "")
	for _, name := range []string{"SAGGAR_HERMETIC", "SAGGAR_RELOCATE", "SAGGAR_PASS_ENV"} {
		add(onSetting, name, "")
	}
	add(onRelocation, "", "relocation has been turned on or off")
	for _, name := range n.Env.heeded(used) {
		add(onVariable, name, "")
	}
	for i, c := range n.Calls {
		if filepath.Base(c.name) == c.name {
			add(onProgram, c.name, p.Dir)
		} else {
			add(onProgram, c.name, n.Dir)
		}
		if !c.Tool.Unlocked {
			add(onTool, c.Tool.Path, c.Tool.Digest.String())
		}
		if len(n.Plans[i].Facts) > 0 {
			add(onMachine, "", "")
		}
	}
	for _, program := range n.searchedPrograms() {
		add(onProgram, program.Name, p.Dir)
	}
	return Conditions(strings.Join(all, "")) + n.searchConditions(inputs) + n.gpuConditions()
}

// HaveTail reports whether they are those of a step that may edit any file.
func (c Conditions) HaveTail() bool { return strings.HasPrefix(string(c), onTail+"\x00") }

// Broken returns conditions that send a step through the next build again.
func Broken(reason string) Conditions {
	return Conditions(onNothing + "\x00\x00" + reason + "\x00?\x00")
}

// evaluate returns a condition's present value, which it works out only once.
func (p *Planner) evaluate(kind, name, detail string) string {
	if kind == onSearch {
		return p.evaluateSearch(name, detail)
	}
	key := [...]string{kind, name, detail}
	if value, ok := p.evaluated.Load(key); ok {
		return value.(string)
	}
	var value string
	switch kind {
	case onFolder:
		value = p.Dir
	case onSetting:
		value = map[string]string{
			"SAGGAR_HERMETIC": string(p.Settings.Hermetic),
			"SAGGAR_RELOCATE": string(p.Settings.Relocate),
			"SAGGAR_PASS_ENV": strings.Join(p.Settings.PassEnv, ","),
		}[name]
	case onRelocation:
		value = strconv.FormatBool(relocate.Applies(p.Settings.Relocate, p.Dir, p.Env))
	case onVariable:
		if entries := toolchain.Select(p.Env, []string{name}); len(entries) > 0 {
			slices.Sort(entries)
			value = digest.Of([]byte(strings.Join(entries, "\x00"))).String()
		}
	case onProgram:
		found, _ := registry.Find(name, detail, p.Env)
		value = found.Real
	case onMachine:
		value = machine()
	case onGPUs:
		value = fmt.Sprint(p.chosenGPUs(detail))
	}
	p.evaluated.Store(key, value)
	return value
}

// machine tells this computer from another that shares the build folder.
func machine() string {
	host, _ := os.Hostname()
	var processor []byte
	if info, err := os.Open("/proc/cpuinfo"); err == nil {
		defer info.Close()
		first := make([]byte, 4096)
		n, _ := info.Read(first)
		text, _, _ := strings.Cut(string(first[:n]), "\n\n")
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "model") || strings.HasPrefix(line, "flags") || strings.HasPrefix(line, "Features") {
				processor = append(processor, line...)
			}
		}
	}
	return host + " " + digest.Of(processor).Short()
}

// Unmet says which of the conditions no longer holds, or returns "".
func (p *Planner) Unmet(conditions Conditions) string {
	fields := strings.Split(string(conditions), "\x00")
	for c := range slices.Chunk(fields[:len(fields)-len(fields)%conditionFields], conditionFields) {
		kind, name, detail, was := c[0], c[1], c[2], c[3]
		if kind == onTool && p.Lock != nil && !p.Lock.Allows(detail) {
			return name + " is not in the toolchain lock"
		}
		now := p.evaluate(kind, name, detail)
		switch {
		case now == was:
		case kind == onFolder:
			return "the build folder has moved from " + was
		case kind == onSetting, kind == onGPUs, kind == onVariable:
			return name + " has changed"
		case kind == onProgram && now == "":
			// An install under sudo may have no compiler on its PATH. The one
			// that was used is among the step's files, and is checked there.
		case kind == onProgram:
			return fmt.Sprintf("%s is now %s, not %s", name, now, was)
		case kind == onSearch:
			return "the folders of " + name + " offer it other files"
		case kind == onMachine:
			return "it was built for the processor of another machine"
		default:
			return detail
		}
	}
	return ""
}
