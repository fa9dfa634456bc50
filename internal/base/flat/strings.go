package flat

import (
	"strings"

	"github.com/saggar-build/saggar/internal/base/rapidhash"
)

// MaxText is the most bytes that a stored list or table of strings holds.
const MaxText = 1<<32 - 1

// Strings numbers distinct strings from 0. A stored table is searched in place,
// and can still grow. The zero value is an empty table.
type Strings struct {
	stored packed
	added  []string
	// slots is a hash table with linear probing, at most two thirds full.
	slots []slot
}

// A slot keeps its string's hash, so that neither a miss nor growth reads text.
type slot struct {
	hash uint32
	// number is the string's id plus one, and 0 in a free slot.
	number int32
}

// Len is the number of strings.
func (s *Strings) Len() int { return len(s.stored.ends) + len(s.added) }

// At returns the string with an id.
func (s *Strings) At(id int32) string {
	if n := len(s.stored.ends); int(id) >= n {
		return s.added[int(id)-n]
	}
	return s.stored.at(int(id))
}

// Lookup returns the id of a string, if the table has it.
func (s *Strings) Lookup(text string) (int32, bool) {
	if len(s.slots) == 0 {
		return -1, false
	}
	number := s.find(text, uint32(rapidhash.String(text))).number
	return number - 1, number != 0
}

// Intern returns the id of a string, adding it if it is new.
func (s *Strings) Intern(text string) int32 { return s.intern(text, false) }

// InternCopy is Intern for a string whose memory will be reused or should be freed.
func (s *Strings) InternCopy(text string) int32 { return s.intern(text, true) }

func (s *Strings) intern(text string, mustCopy bool) int32 {
	if 3*s.Len() >= 2*len(s.slots) {
		s.grow()
	}
	hash := uint32(rapidhash.String(text))
	found := s.find(text, hash)
	if found.number == 0 {
		if mustCopy {
			text = strings.Clone(text)
		}
		s.added = append(s.added, text)
		*found = slot{hash, int32(s.Len())}
	}
	return found.number - 1
}

// find returns the slot that has a string, or else the one where it belongs.
func (s *Strings) find(text string, hash uint32) *slot {
	mask := uint32(len(s.slots) - 1)
	for i := hash & mask; ; i = (i + 1) & mask {
		if at := &s.slots[i]; at.number == 0 || at.hash == hash && s.At(at.number-1) == text {
			return at
		}
	}
}

func (s *Strings) grow() {
	slots := make([]slot, max(64, 2*len(s.slots)))
	mask := uint32(len(slots) - 1)
	for _, moved := range s.slots {
		if moved.number != 0 {
			i := moved.hash & mask
			for slots[i].number != 0 {
				i = (i + 1) & mask
			}
			slots[i] = moved
		}
	}
	s.slots = slots
}

// Put adds to a part a table that was made in memory. Its text must not be
// above MaxText.
func (s *Strings) Put(w *Writer) {
	PutStrings(w, s.added)
	Put(w, s.slots)
}

// Get replaces the table with the next one in a part.
func (s *Strings) Get(r *Reader) {
	stored := getPacked(r)
	*s = Strings{stored: stored, slots: Get[slot](r)}
}
