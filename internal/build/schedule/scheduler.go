package schedule

import (
	"time"

	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/ninjalog"
)

// Options are what a Scheduler works with.
type Options struct {
	Graph   *graph.Graph
	Journal *ninjalog.Journal
	// Declared is how many files the graph had when its front end was done. It is
	// an error for one of those to be missing with no step to make it. A missing
	// file that was discovered later only makes its readers out of date.
	Declared int
	Runner   Runner
	// Tracker may be nil.
	Tracker  Tracker
	Observer Observer
	// Warn is told of a fault that the build gets round.
	Warn func(message string)
	// LoadDyndep applies a dyndep file to the graph. It may be nil if no step has one.
	LoadDyndep func(g *graph.Graph, file graph.FileID) error
	// Begin is when the build began. Logged times count from it.
	Begin time.Time
	Switches
}

// Switches change how steps are run.
type Switches struct {
	// DryRun takes every step to succeed, and touches no file.
	DryRun bool
	// Explain fills Event.Explanations.
	Explain           bool
	KeepDepfiles      bool
	KeepResponseFiles bool
}

// Scheduler brings targets up to date: Add finds what is out of date, and Run,
// called at most once, runs it. It is not safe for concurrent use.
type Scheduler struct {
	options Options
	graph   *graph.Graph
	files   []fileState
	steps   []stepState

	// frames and validations are the scan's stack, and the roots that it has
	// still to visit.
	frames      []frame
	validations []graph.FileID
	missing     missingInput
	// interrupted ends Add, which can take long when the tracker has much to read.
	interrupted <-chan struct{}

	// tasks are the steps that were not done when scanned, each after those
	// that it then waited for. The first ranked of them have their priority.
	tasks  []graph.StepID
	ranked int
	// unfinished counts the tasks that are not done.
	unfinished int
	// unblocked steps have nothing left to wait for, and are yet to be looked at.
	unblocked []graph.StepID
	// dyndepsLoaded counts the times that the graph has changed shape.
	dyndepsLoaded int32

	explanations map[graph.StepID][]string
	progress     Progress
}

type fileState struct {
	// modTime is from before the build changed the file. A phony output that is
	// no file has that of its newest input.
	modTime int64
	statted bool
	exists  bool
	// dirty is set for a missing source, and for an output that this build makes
	// anew. It stays set afterwards, unless restat finds the file unchanged.
	dirty        bool
	prefetched   bool
	dyndepLoaded bool
}

type visitMark uint8

const (
	unvisited visitMark = iota
	visiting
	visited
)

type stepState struct {
	// discovered are the inputs from the deps log or the depfile.
	discovered []graph.FileID
	// task is nil for a step that was done when scanned, so that a build with
	// nothing to do allocates nothing for each step.
	task       *stepTask
	mark       visitMark
	prefetched bool
	// depsDropped is set once the step's entry in the deps log has caused an error.
	depsDropped bool
	// done is set when the outputs are final.
	done bool
}

// stepTask is a step that is out of date, or that waits for one that is.
type stepTask struct {
	// reason says why the step must run. It is empty while the step is clean.
	reason string
	// dependents have pending counts that include this step.
	dependents []dependent
	pending    int32
	// scannedAt is dyndepsLoaded as of the step's last scan.
	scannedAt int32
	// cleanInputs is how many of the first inputs were last seen clean. It keeps
	// restat from being quadratic in the inputs of a link.
	cleanInputs int
	priority    int64
	// previous is how long the step took last time, or negative.
	previous time.Duration
	// depsUnknown keeps restat from pruning a step whose inputs we do not know.
	depsUnknown bool
	// chain is the longest that the step waited for, and once it has run, itself.
	chain chain
}

// chain is steps that ran, each of which had to wait for the one before.
type chain struct {
	// last is the first output of the last.
	last     string
	duration time.Duration
}

type dependent struct {
	step      graph.StepID
	orderOnly bool
}

// New returns a Scheduler with no targets.
func New(options Options) *Scheduler {
	s := &Scheduler{
		options:      options,
		graph:        options.Graph,
		steps:        make([]stepState, options.Graph.NumSteps()),
		explanations: map[graph.StepID][]string{},
	}
	s.growFiles()
	if options.Tracker != nil {
		for id, modified := range options.Tracker.Seen() {
			s.files[id] = fileState{modTime: ninjalog.TimeOf(modified), statted: true, exists: true}
		}
	}
	return s
}

// UpToDate reports whether the targets need no command to run.
func (s *Scheduler) UpToDate() bool { return s.progress.Total == 0 }

// Changed reports whether a file is, or was, to be made anew.
func (s *Scheduler) Changed(file graph.FileID) bool { return s.files[file].dirty }

// growFiles makes room for the files that the graph has gained.
func (s *Scheduler) growFiles() {
	if more := s.graph.NumFiles() - len(s.files); more > 0 {
		s.files = append(s.files, make([]fileState, more)...)
	}
}

// The groups of a step's inputs.
const (
	declaredInputs = iota
	discoveredInputs
	orderOnlyInputs
	inputGroups
)

func (s *Scheduler) inputs(id graph.StepID) [inputGroups][]graph.FileID {
	declared := s.graph.Dependencies(id)
	return [...][]graph.FileID{declared, s.steps[id].discovered, s.graph.Inputs(id)[len(declared):]}
}
