package ninjalog

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/internal/build/graph"
)

// .ninja_log is a header line, then a line for each output of each command that
// succeeded: start, end, modification time, path and the command's hash in hex,
// between tabs. The last line for a path counts.
const (
	commandsName      = ".ninja_log"
	commandsSignature = "# ninja log v"
	commandsVersion   = 7
	commandsHeader    = commandsSignature + "7\n"
	// A shorter log is not worth compacting.
	commandsWorthCompacting = 100
)

// Entry is the run that last made an output.
type Entry struct {
	Output string
	// Start and End are milliseconds since that build began.
	Start, End int32
	// ModTime is as of when the output is known to be up to date.
	ModTime     int64
	CommandHash uint64
}

type commandLog struct {
	file logFile
	// found is set when the file was there, in a version that we read; unusable
	// when it was there, but in another.
	found, unusable bool
	// torn is set when the last line lacks its end.
	torn    bool
	warning string
	entries []Entry
	outputs int
	// byFile and byPath hold one more than an index into entries. byPath has
	// the paths that were not in the graph at first.
	byFile []int32
	byPath map[string]int32
	buffer []byte
}

// Entry returns the run that last made a file, or nil.
func (j *Journal) Entry(file graph.FileID) *Entry {
	l := j.commands
	var position int32
	if int(file) < len(l.byFile) {
		position = l.byFile[file]
	} else {
		position = l.byPath[j.graph.Path(file)]
	}
	if position == 0 {
		return nil
	}
	return &l.entries[position-1]
}

// Entries returns the last run of every path in the log, in the graph or not.
func (j *Journal) Entries() []Entry { return j.commands.latest() }

// RecordCommand logs a run that made outputs. It ignores run.Output.
func (j *Journal) RecordCommand(outputs []string, run Entry) error {
	l := j.commands
	if l.file.abandoned {
		return nil
	}
	l.buffer = l.buffer[:0]
	if l.file.changed() {
		l.file.close()
	}
	if l.torn && l.file.size > 0 {
		l.buffer, l.torn = append(l.buffer, '\n'), false
	}
	for _, run.Output = range outputs {
		l.buffer = run.appendTo(l.buffer)
	}
	if err := l.file.append(commandsHeader, l.buffer); err != nil {
		return j.giveUp(&l.file, err)
	}
	return nil
}

// Restat sets the logged time of outputs, or of every path if there are none,
// to what the file has now. The log is the one in dir.
func Restat(dir string, outputs []string, options Options) error {
	l := loadCommands(filepath.Join(dir, commandsName))
	options.warn(l.warning)
	if options.ReadOnly {
		return nil
	}
	if l.unusable {
		return l.file.remove()
	}
	if !l.found {
		return nil
	}
	entries := l.latest()
	for i := range entries {
		if len(outputs) == 0 || slices.Contains(outputs, entries[i].Output) {
			var err error
			if entries[i].ModTime, err = ModTime(entries[i].Output); err != nil {
				return err
			}
		}
	}
	return l.rewrite(entries)
}

func loadCommands(path string) *commandLog {
	l := &commandLog{file: logFile{path: path}}
	data, err := l.file.read()
	switch {
	case err == nil:
		l.parse(text(data))
	case !errors.Is(err, fs.ErrNotExist):
		l.warning, l.unusable = err.Error()+"; starting over", true
	}
	return l
}

func (l *commandLog) parse(content string) {
	if content == "" {
		l.found = true
		return
	}
	header, rest, whole := strings.Cut(content, "\n")
	version, _ := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(header, commandsSignature)))
	if version != commandsVersion || !whole {
		age := "old"
		if version > commandsVersion {
			age = "new"
		}
		l.warning, l.unusable = "build log version is too "+age+"; starting over", true
		return
	}
	l.found = true
	l.entries = make([]Entry, 0, strings.Count(rest, "\n"))
	for rest != "" {
		var line string
		if line, rest, whole = strings.Cut(rest, "\n"); !whole {
			l.torn = true
		}
		if entry, ok := parseEntry(line); ok {
			l.entries = append(l.entries, entry)
		}
	}
}

// parseEntry keeps a line with a damaged number, as 0, so that it still
// supersedes the earlier lines for its path.
func parseEntry(line string) (Entry, bool) {
	var fields [4]string
	for i := range fields {
		tab := strings.IndexByte(line, '\t')
		if tab < 0 {
			return Entry{}, false
		}
		fields[i], line = line[:tab], line[tab+1:]
	}
	hash, _ := strconv.ParseUint(strings.TrimSuffix(line, "\r"), 16, 64)
	return Entry{
		Start:       int32(number(fields[0])),
		End:         int32(number(fields[1])),
		ModTime:     number(fields[2]),
		Output:      fields[3],
		CommandHash: hash,
	}, true
}

func number(digits string) int64 {
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return 0
	}
	return n
}

func (e *Entry) appendTo(b []byte) []byte {
	b = append(strconv.AppendInt(b, int64(e.Start), 10), '\t')
	b = append(strconv.AppendInt(b, int64(e.End), 10), '\t')
	b = append(strconv.AppendInt(b, e.ModTime, 10), '\t')
	b = append(append(b, e.Output...), '\t')
	return append(strconv.AppendUint(b, e.CommandHash, 16), '\n')
}

func (l *commandLog) index(g *graph.Graph) {
	l.byFile = make([]int32, g.NumFiles())
	l.byPath = map[string]int32{}
	for i := range l.entries {
		file, ok := g.Lookup(l.entries[i].Output)
		if !ok {
			l.byPath[l.entries[i].Output] = int32(i + 1)
			continue
		}
		if l.byFile[file] == 0 {
			l.outputs++
		}
		l.byFile[file] = int32(i + 1)
	}
	l.outputs += len(l.byPath)
}

func (l *commandLog) bloated() bool {
	return len(l.entries) > max(commandsWorthCompacting, compactionRatio*l.outputs)
}

// latest returns the entries that count, in the order of the log.
func (l *commandLog) latest() []Entry {
	seen := make(map[string]bool, l.outputs)
	var entries []Entry
	for _, entry := range slices.Backward(l.entries) {
		if !seen[entry.Output] {
			seen[entry.Output] = true
			entries = append(entries, entry)
		}
	}
	slices.Reverse(entries)
	return entries
}

// compact drops a path only when no step makes it and the file is gone: one that
// is still there may be a dyndep output, or awaits the cleandead tool.
func (l *commandLog) compact(g *graph.Graph) error {
	return l.rewrite(slices.DeleteFunc(l.latest(), func(entry Entry) bool {
		if file, ok := g.Lookup(entry.Output); ok && g.Producer(file) != graph.NoStep {
			return false
		}
		modTime, err := ModTime(entry.Output)
		return err == nil && modTime == Missing
	}))
}

func (l *commandLog) rewrite(entries []Entry) error {
	data := []byte(commandsHeader)
	for i := range entries {
		data = entries[i].appendTo(data)
	}
	err := l.file.replace(data)
	l.torn = l.torn && err != nil
	return err
}
