package graph

import "github.com/saggar-build/saggar/internal/base/rapidhash"

// DepsFormat is how a step reports the inputs that it discovered, when they
// are to be moved into the deps log.
type DepsFormat uint8

// The formats.
const (
	NoDeps DepsFormat = iota
	// GCCDeps come from the step's depfile.
	GCCDeps
	// MSVCDeps come from /showIncludes lines in the step's output.
	MSVCDeps
)

// Traits are what a build needs of a step even when it is up to date. They
// hold no pointers, so a stored graph is used without decoding.
type Traits struct {
	// CommandHash is ninja's hash of the command and the response file.
	CommandHash uint64
	Pool        PoolID
	// Dyndep is the step's dyndep file, or NoFile.
	Dyndep FileID
	Deps   DepsFormat
	// HasDepfile is set when the recipe names a depfile.
	HasDepfile bool
	Phony      bool
	Restat     bool
	Generator  bool
	// Hermetic makes the step known although no driver recognises its command.
	Hermetic bool
}

// Spec is a step as a front end hands it to AddStep.
type Spec struct {
	Traits
	Outputs         []FileID
	ImplicitOutputs []FileID
	Inputs          []FileID
	ImplicitInputs  []FileID
	OrderOnlyInputs []FileID
	Validations     []FileID
}

// Recipe is the text of a step. Only steps that run need theirs, so front ends
// produce it on demand.
type Recipe struct {
	Rule        string
	Command     string
	Description string
	Depfile     string
	// IncludePrefix starts the lines that MSVCDeps reads, if not the English one.
	IncludePrefix string
	// ResponseFile is written with ResponseContent before the command runs.
	ResponseFile    string
	ResponseContent string
	// WithholdsNamed keeps a Hermetic step from being given a variable merely
	// because its command names it. Bazel's genrules do not get those.
	WithholdsNamed bool
	// Targets are the labels of the BUILD rule that has the step, and of its aliases.
	Targets []string
}

// Hash returns the CommandHash of a step with this recipe.
func (r *Recipe) Hash() uint64 {
	if r.ResponseContent == "" {
		return rapidhash.String(r.Command)
	}
	return rapidhash.String(r.Command + ResponseSeparator + r.ResponseContent)
}

// ResponseSeparator comes between a command and its response file's content, if
// there is any, in the text that CommandHash covers.
const ResponseSeparator = ";rspfile="

// Recipes is the front end's side of a graph. It is safe for concurrent use.
type Recipes interface {
	Recipe(id StepID) (Recipe, error)
}

// Rules is implemented by the Recipes of a front end whose rules are declared.
type Rules interface {
	// Rules returns the rules of the top scope, sorted by name.
	Rules() []Rule
	// RuleOf is the Rule of a step's recipe, without the cost of the rest.
	RuleOf(id StepID) string
}

// Rule is a declared rule.
type Rule struct {
	Name string
	// Description is as declared, with its variables unexpanded.
	Description    string
	HasDescription bool
}

// PoolID indexes Graph.Pools.
type PoolID int32

// Every graph starts with these pools.
const (
	DefaultPool PoolID = iota
	// ConsolePool runs one step at a time, with the terminal as its own.
	ConsolePool
)

// Pool limits how many of its steps run at once. A Depth of 0 is no limit.
type Pool struct {
	Name  string
	Depth int
}
