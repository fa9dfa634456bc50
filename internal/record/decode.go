package record

import (
	"bytes"
	"sync"
	"time"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/internal/codec"
	"github.com/saggar-build/saggar/internal/files"
)

// part is one process's file, read whole and split into frames. Steps are
// decoded on demand, since their inputs may be far larger than the file.
type part struct {
	number int
	build  Build
	// torn is set if the file ends in something that is not a frame.
	torn    bool
	steps   [][]byte
	strings [][]byte
	entries func() []files.Entry

	interruptions []Interruption
}

// cutBegin reads the start of a part into b, and returns what follows it.
func cutBegin(data []byte, b *Build) (rest []byte, ok bool) {
	data, current := bytes.CutPrefix(data, []byte(magic))
	frame, rest, _ := codec.CutFrame(data)
	d := codec.NewDecoder(frame)
	kind := d.Uint()
	decodeBegin(d, b)
	return rest, current && kind == beginFrame && d.OK()
}

// parsePart returns nil if not even the part's beginning is readable.
func parsePart(id string, number int, data []byte) *part {
	p := &part{number: number, build: Build{ID: id}, strings: [][]byte{nil}}
	data, ok := cutBegin(data, &p.build)
	if !ok {
		return nil
	}
	var newEntries [][]byte
	for len(data) > 0 {
		var frame []byte
		if frame, data, ok = codec.CutFrame(data); !ok {
			p.torn = true
			break
		}
		switch d := codec.NewDecoder(frame); d.Uint() {
		case stepFrame:
			for newStrings := codec.NewDecoder(d.Bytes()); newStrings.More(); {
				p.strings = append(p.strings, newStrings.Bytes())
			}
			newEntries = append(newEntries, d.Bytes())
			p.steps = append(p.steps, d.Bytes())
		case interruptionFrame:
			p.interruptions = append(p.interruptions, decodeInterruption(d))
		case endFrame:
			decodeEnd(d, &p.build)
		}
	}
	p.entries = sync.OnceValue(func() []files.Entry { return decodeEntries(newEntries) })
	if !p.build.Finished {
		p.summarize()
	}
	return p
}

// summarize works out what the missing end frame would have said.
func (p *part) summarize() {
	var sum summary
	for i := range p.steps {
		if step := p.step(i, Brief); step != nil {
			sum.add(step)
			p.build.Duration = max(p.build.Duration, step.Start.Add(step.Duration).Sub(p.build.Start))
		}
	}
	p.build.Counts, p.build.SourceDirs = sum.counts, sum.sourceDirs
}

func decodeEntries(sections [][]byte) []files.Entry {
	var entries []files.Entry
	path := ""
	for _, section := range sections {
		for d := codec.NewDecoder(section); d.More(); {
			start, rest := d.Path(path)
			path = start + string(rest)
			entries = append(entries, files.Entry{
				Probe: files.Probe{Path: path, Query: files.Query(d.Uint())}, Kind: files.Kind(d.Uint()), Digest: d.Digest(),
			})
		}
	}
	return entries
}

// step returns nil for a step that is malformed.
func (p *part) step(index int, detail Detail) *Step {
	d := stepDecoder{Decoder: codec.NewDecoder(p.steps[index]), part: p, detail: detail}
	step := d.step()
	if !d.OK() {
		return nil
	}
	step.ID = stepID(p.build.ID, p.number, index+1)
	return step
}

// stepDecoder mirrors stepEncoder.
type stepDecoder struct {
	*codec.Decoder
	part   *part
	detail Detail
}

func (d stepDecoder) step() *Step {
	s := &Step{
		Outputs: d.texts(), Sources: d.texts(),
		Dir: d.text(), Result: Result(d.text()), Rule: d.text(), Description: d.text(), Command: d.text(),
		Scratch: d.text(), Opaque: d.text(), Kind: driver.Kind(d.text()), Tracking: Tracking(d.text()),
		Signal: d.text(), Reason: d.text(), Missed: d.text(), Uncached: d.text(),
		Env: d.texts(),
		Commands: codec.List(d.Decoder, func() Command {
			return Command{Path: d.text(), Args: d.texts(), Dir: d.text()}
		}),
		Prepared: codec.List(d.Decoder, func() driver.File { return driver.File{Path: d.text(), Content: d.Bytes()} }),
		Roots:    codec.List(d.Decoder, func() driver.Root { return driver.Root{Path: d.text(), Name: d.text()} }),
		Tools: codec.List(d.Decoder, func() Tool {
			return Tool{Driver: d.text(), Family: d.text(), Path: d.text(), Version: d.text(), Digest: d.Digest(), Files: d.entryList()}
		}),
		Inputs: d.entryList(), Products: d.entryList(),
		Pinned: d.Bool(), Offline: d.Bool(), Confined: d.Bool(), ExitCode: int(d.Int()), Output: d.Bytes(), Key: d.Digest(),
		Start:    decodeTime(d.Decoder),
		Duration: time.Duration(d.Int()), CPU: time.Duration(d.Int()), Saved: time.Duration(d.Int()), PeakMemory: d.Int(),
	}
	if d.More() {
		s.Threads = int(d.Int())
	}
	if d.More() {
		s.Header = d.text()
	}
	return s
}

func (d stepDecoder) text() string {
	number := d.Uint()
	if number >= uint64(len(d.part.strings)) {
		d.Fail()
		return ""
	}
	return string(d.part.strings[number])
}

func (d stepDecoder) texts() []string { return codec.List(d.Decoder, d.text) }

func (d stepDecoder) entryList() []files.Entry {
	var list []files.Entry
	for length := d.Uint(); length > 0; length = d.Uint() {
		first := d.Uint()
		if d.detail == Brief {
			continue
		}
		table := d.part.entries()
		if size := uint64(len(table)); first > size || length > size-first {
			d.Fail()
			return nil
		}
		list = append(list, table[first:first+length]...)
	}
	return list
}
