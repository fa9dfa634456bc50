// Package typo finds the name that a user probably meant.
package typo

import "fmt"

// maxEdits is the most slips that still count as the same name.
const maxEdits = 3

// Nearest returns the first of the names that is fewest edits away from word,
// or "" if none is close.
func Nearest(word string, names []string) string {
	// In a short word, a few edits reach anything.
	nearest, fewest := "", min(maxEdits, (len(word)+2)/3)+1
	for _, name := range names {
		if max(len(name)-len(word), len(word)-len(name)) >= fewest {
			continue
		}
		if edits := distance(word, name); edits < fewest {
			nearest, fewest = name, edits
		}
	}
	return nearest
}

// Unknown is ninja's error for a name of some kind that is none of the known.
func Unknown(kind, name string, known ...string) error {
	if meant := Nearest(name, known); meant != "" {
		return fmt.Errorf("unknown %s '%s', did you mean '%s'?", kind, name, meant)
	}
	return fmt.Errorf("unknown %s '%s'", kind, name)
}

// distance counts the bytes to insert, remove or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
