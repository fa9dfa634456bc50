package ninjacli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/internal/base/typo"
	"github.com/saggar-build/saggar/internal/build"
	"github.com/saggar-build/saggar/internal/build/graph"
	"github.com/saggar-build/saggar/internal/build/schedule"
	"github.com/saggar-build/saggar/internal/cli/getopt"
	"github.com/saggar-build/saggar/internal/frontend/ninja"
)

type verbosity uint8

const (
	normal verbosity = iota
	quiet
	verbose
)

// flags are what the command line asks for.
type flags struct {
	dir      string
	manifest string
	// jobs, failures and maxLoad are as build.Options has them.
	jobs     int
	failures int
	maxLoad  float64
	schedule.Switches
	verbosity verbosity
	stats     bool
	// status is the value of --status, or nil.
	status *string
	// phonyCycleIsError is -w phonycycle=err.
	phonyCycleIsError bool
	// tool is the value of -t, or nil. args are then its arguments, and
	// otherwise the targets.
	tool *string
	args []string
}

// loadGraph reads the manifest, for a build or a tool.
func (f *flags) loadGraph() (*graph.Graph, error) {
	return ninja.Load(f.manifest, ninja.Options{PhonyCycleIsError: f.phonyCycleIsError, Store: !f.DryRun, Warn: warn})
}

func parseFlags(args []string) (*flags, error) {
	f := &flags{manifest: ninja.DefaultManifest, failures: 1}
	parser := getopt.New(args, "d:f:j:k:l:nt:vw:C:h",
		getopt.Long{Name: "help"}, getopt.Long{Name: "version"}, getopt.Long{Name: "verbose"},
		getopt.Long{Name: "quiet"}, getopt.Long{Name: "status", HasValue: true})
	for option, ok := parser.Next(); ok; option, ok = parser.Next() {
		if option.Name == "t" {
			f.tool, f.args = &option.Value, parser.Unread()
			return f, nil
		}
		if err := f.set(option); err != nil {
			return nil, err
		}
	}
	if parser.Err() != nil {
		fmt.Fprintln(os.Stderr, "ninja:", parser.Err())
		return nil, usage()
	}
	f.args = parser.Operands()
	return f, nil
}

func (f *flags) set(option getopt.Option) error {
	switch value := option.Value; option.Name {
	case "C":
		f.dir = value
	case "f":
		f.manifest = value
	case "j":
		jobs, ok := parseCount(value)
		if !ok || jobs < 0 {
			return fatal("invalid -j parameter")
		}
		if f.jobs = jobs; jobs == 0 {
			f.jobs = build.Unlimited
		}
	case "k":
		failures, ok := parseCount(value)
		if !ok {
			return fatal("-k parameter not numeric; did you mean -k 0?")
		}
		f.failures = max(failures, 0)
	case "l":
		return f.setLoad(value)
	case "n":
		f.DryRun = true
	case "v", "verbose":
		f.verbosity = verbose
	case "quiet":
		f.verbosity = quiet
	case "status":
		f.status = &value
	case "d":
		return f.setDebug(value)
	case "w":
		return f.setWarning(value)
	case "version":
		fmt.Println(ninja.Version)
		return exitCode(0)
	default:
		return usage()
	}
	return nil
}

// parseCount reads a whole number as strtol does, to which nothing is 0.
func parseCount(text string) (int, bool) {
	n, err := strconv.ParseInt(strings.TrimLeft(text, " \t"), 10, 32)
	return int(n), err == nil || text == "" || errors.Is(err, strconv.ErrRange)
}

// setLoad reads a number as strtod does, which ignores what follows it.
func (f *flags) setLoad(text string) error {
	for text = strings.TrimSpace(text); text != ""; text = text[:len(text)-1] {
		if load, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(load) {
			f.maxLoad = load
			return nil
		}
	}
	return fatal("-l parameter not numeric: did you mean -l 0.0?")
}

func (f *flags) setDebug(mode string) error {
	switch mode {
	case "list":
		fmt.Print(debugModes)
		return exitCode(1)
	case "stats":
		f.stats = true
	case "explain":
		f.Explain = true
	case "keepdepfile":
		f.KeepDepfiles = true
	case "keeprsp":
		f.KeepResponseFiles = true
	case "nostatcache":
	default:
		return typo.Unknown("debug setting", mode, "stats", "explain", "keepdepfile", "keeprsp", "nostatcache")
	}
	return nil
}

func (f *flags) setWarning(flag string) error {
	switch flag {
	case "list":
		fmt.Print(warningFlags)
		return exitCode(1)
	case "phonycycle=err", "phonycycle=warn":
		f.phonyCycleIsError = flag == "phonycycle=err"
	case "dupbuild=err", "dupbuild=warn", "depfilemulti=err", "depfilemulti=warn":
		name, _, _ := strings.Cut(flag, "=")
		warn("deprecated warning '" + name + "'")
	default:
		return typo.Unknown("warning flag", flag, "phonycycle=err", "phonycycle=warn")
	}
	return nil
}

func usage() error {
	fmt.Fprintf(os.Stderr, usageText, ninja.Version, build.DefaultJobs())
	return exitCode(1)
}

const usageText = `usage: ninja [options] [targets...]

This is Saggar, standing in for ninja. With no targets, it builds the defaults.

options:
  --version      print the version of ninja that Saggar matches (%s)
  -v, --verbose  show each command in full
  --quiet        show only what the commands print
  --status FMT   format the status line, as in '[$finished/$total] $description'

  -C DIR   work in DIR
  -f FILE  read FILE [default=build.ninja]

  -j N     run N jobs at once; 0 is no limit [default=%d on this system]
  -k N     stop after N failures; 0 is no limit [default=1]
  -l N     start no job while the load average is above N
  -n       show what would run, and run nothing

  -d MODE  turn on a debugging mode ('-d list' names them)
  -t TOOL  run a tool ('-t list' names them); the arguments that follow are its own
  -w FLAG  choose between a warning and an error ('-w list' names the flags)
`

const debugModes = `debugging modes:
  stats        show how long each phase took
  explain      say why each command runs
  keepdepfile  keep depfiles after reading them
  keeprsp      keep response files after a success
give -d once for each mode
`

const warningFlags = `warning flags:
  phonycycle={err,warn}  a phony statement that names itself as an input
`
