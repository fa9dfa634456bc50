package graph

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
	// Hermetic makes the step known although no driver recognises its command.
	Hermetic bool
}

// Recipes is the front end's side of a graph. It is safe for concurrent use.
type Recipes interface {
	Recipe(id StepID) (Recipe, error)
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
