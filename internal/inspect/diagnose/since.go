package diagnose

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/saggar-build/saggar/internal/base/secret"
	"github.com/saggar-build/saggar/internal/inspect/recorddiff"
	"github.com/saggar-build/saggar/internal/store/record"
)

// maxChanges is how many a summary names. saggar why has them all.
const maxChanges = 4

// sinceLastPass says what has changed since the step last passed, or returns "".
func (q *inquiry) sinceLastPass() string {
	before := record.LastPass(q.home, q.step)
	if before == nil {
		return ""
	}
	var changes []string
	for _, d := range recorddiff.Steps(before, q.step.Masked(secret.Environment())) {
		changes = append(changes, q.describeChange(d))
	}
	if changes = distinct(changes); len(changes) == 0 {
		return ""
	}
	more := len(changes) - maxChanges
	return fmt.Sprintf("it passed as %s, %s", before.ID, strings.Join(firstFew(changes, maxChanges), "; ")) + when(more > 0, "; and %d more (saggar why)", more)
}

func (q *inquiry) describeChange(d recorddiff.Difference) string {
	before, after := strings.Join(firstFew(d.Before, 6), " "), strings.Join(firstFew(d.After, 6), " ")
	switch d.Subject {
	case recorddiff.Tool:
		return when(after != "", "the tool is now %s, %s", d.Name, after)
	case recorddiff.Flags:
		return "the command" + strings.TrimPrefix(when(after != "", " and gained %s", after)+when(before != "", " and lost %s", before), " and")
	case recorddiff.Variable:
		return d.Name + " has changed"
	case recorddiff.Input:
		name := q.short(d.Name)
		if site := sitePackagesOf(d.Name); site != "" {
			// An upgrade changes thousands.
			pkg, _, _ := strings.Cut(filepath.ToSlash(d.Name[len(site)+1:]), "/")
			return when(before != "" && after != "", "the package %s has changed", pkg)
		}
		switch {
		case before == "" || after == "":
			// That only one run touched it follows from another change.
		case after == "absent":
			return name + " is gone"
		case before == "absent":
			return name + " has appeared"
		default:
			return name + " has changed"
		}
	}
	return ""
}
