package resultcache

import (
	"bytes"
	"strings"

	"github.com/saggar-build/saggar/internal/base/codec"
	"github.com/saggar-build/saggar/internal/exec/action"
)

// apartMagic starts a result's printed text if its streams were kept apart. What
// follows is the terminal's description, standard output and standard error.
const apartMagic = "\x00streams 1\x00"

func (c *Cache) terminal() string { return strings.Join(c.Streams.Terminal, "\x00") }

// encodePrinted returns the stored form of an output that is whole.
func (e *Entry) encodePrinted(output *action.Output) []byte {
	printed, _ := output.Bytes()
	if len(printed) == 0 || !e.cache.Streams.Apart {
		return []byte(e.node.Mapping.Text(string(printed)))
	}
	var stdout, stderr strings.Builder
	_ = output.Split(&stdout, &stderr)
	out := codec.Encoder{Data: []byte(apartMagic)}
	out.Text(e.cache.terminal())
	out.Text(e.node.Mapping.Text(stdout.String()))
	out.Text(e.node.Mapping.Text(stderr.String()))
	return out.Data
}

// decodePrinted fails if the command would print something else to the present
// streams, or if nothing says which of them took what. A silent run serves any.
func (e *Entry) decodePrinted(stored []byte) (_ *action.Output, ok bool) {
	rest, apart := bytes.CutPrefix(stored, []byte(apartMagic))
	if !apart {
		return action.NewOutput([]byte(e.node.Mapping.Restore(string(stored)))), len(stored) == 0 || !e.cache.Streams.Apart
	}
	d, output := codec.NewDecoder(rest), new(action.Output)
	terminal := d.Text()
	_, _ = output.Stdout().Write([]byte(e.node.Mapping.Restore(d.Text())))
	_, _ = output.Write([]byte(e.node.Mapping.Restore(d.Text())))
	return output, d.OK() && terminal == e.cache.terminal()
}
