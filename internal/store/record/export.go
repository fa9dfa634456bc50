package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/base/disk"
	"github.com/saggar-build/saggar/internal/base/secret"
)

// An export is a record in one file: exportMagic, a frame with the build's ID
// and the number of parts, and for each part a frame with its number and content.
const (
	exportName  = "saggar export "
	exportMagic = exportName + "2\n"
	// exportMagic1 differs only in that its parts are of version 1.
	exportMagic1 = exportName + "1\n"
	// maxExport is the largest file that Import reads.
	maxExport = 1 << 30
)

// Export writes the record as a file for another machine. What steps printed is
// left out, since it quotes sources and may hold anything. The rest is masked
// again, for secrets that were not in the environment of the build.
func (r *Record) Export(w io.Writer) error {
	hidden := secret.Environment().WithArgs(r.Args)
	file := codec.Encoder{Data: []byte(exportMagic)}
	file.Frame(func() {
		file.Text(r.ID)
		file.Uint(uint64(len(r.parts)))
	})
	for _, p := range r.parts {
		var content codec.Encoder
		var steps stepEncoder
		build := p.build
		build.Args = hidden.WithArgs(build.Args).MaskArgs(build.Args)
		encodeBegin(&content, &build)
		for i := range p.steps {
			if step := p.step(i, Full); step != nil {
				step.Output = nil
				masked := step.Masked(hidden)
				// Nothing replays an export, and a check would let its reader guess.
				masked.Secrets = nil
				steps.encode(&content, masked)
			}
		}
		for _, stopped := range p.interruptions {
			stopped.Output = nil
			stopped = interruptionOf(stopped.Step().Masked(hidden))
			appendFrame(&content, interruptionFrame, stopped.fields)
		}
		if build.Finished {
			encodeEnd(&content, &build)
		}
		file.Frame(func() {
			file.Uint(uint64(p.number))
			file.Bytes(content.Data)
		})
	}
	_, err := w.Write(file.Data)
	return err
}

// Import reads a file that Export made. Unlike a record in the home, a damaged
// one is refused: a comparison with part of a build would mislead.
func Import(path string) (*Record, error) {
	file, info, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > maxExport {
		return nil, fmt.Errorf("%s is larger than %dG, the limit for an exported build", path, maxExport>>30)
	}
	data, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	r, err := parseExport(data)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return r, nil
}

func parseExport(data []byte) (*Record, error) {
	rest, current := bytes.CutPrefix(data, []byte(exportMagic))
	if !current {
		rest, current = bytes.CutPrefix(data, []byte(exportMagic1))
	}
	if version, named := bytes.CutPrefix(data, []byte(exportName)); named && !current {
		number, _, _ := strings.Cut(string(version[:min(len(version), 8)]), "\n")
		return nil, fmt.Errorf("is an export of format %q, which this version of Saggar does not read", number)
	} else if !current {
		return nil, errors.New("is not a build that 'saggar export' wrote")
	}
	damaged := errors.New("is damaged or incomplete; export the build again")
	frame, rest, _ := codec.CutFrame(rest)
	head := codec.NewDecoder(frame)
	id, parts := head.Text(), head.Uint()
	r := &Record{}
	for range parts {
		frame, rest, _ = codec.CutFrame(rest)
		d := codec.NewDecoder(frame)
		p := parsePart(id, int(d.Uint()), d.Bytes())
		if p == nil || p.torn {
			return nil, damaged
		}
		r.include(p.build)
		r.parts = append(r.parts, p)
	}
	if !isID(id) || parts == 0 || len(rest) > 0 {
		return nil, damaged
	}
	return r, nil
}
