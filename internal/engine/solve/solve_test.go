package solve

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/saggar-build/saggar/internal/base/digest"
)

// scripted is an action, its claims and its resources. It logs each call.
type scripted struct {
	Unlimited
	unmetered
	log []string
	// Each call takes the first of its answers that is left, or else the zero value.
	hits, claimsLost []bool
	nexts            []Next
	waits            []time.Duration
	refusals, errs   []error
	outcomes         []Outcome
	uncacheable      bool
	impatient        bool
}

func take[T any](answers *[]T) (answer T) {
	if len(*answers) > 0 {
		answer, *answers = (*answers)[0], (*answers)[1:]
	}
	return answer
}

func (s *scripted) did(what string) { s.log = append(s.log, what) }

func (*scripted) Name() string { return "action" }

func (s *scripted) Key(context.Context) (key digest.Digest, _ error) {
	if s.did("key"); !s.uncacheable {
		key[0] = 1
	}
	return key, nil
}

func (s *scripted) Try(digest.Digest) func() {
	if take(&s.claimsLost) {
		s.did("lost")
		return nil
	}
	s.did("claim")
	return func() { s.did("unclaim") }
}

func (s *scripted) LookUp(context.Context) (bool, error) {
	s.did("look")
	return take(&s.hits), nil
}

func (s *scripted) StopsWaiting(time.Duration) bool { return s.impatient }

func (s *scripted) Prepare(context.Context, bool) (Next, error) { return take(&s.nexts), nil }

func (*scripted) Request(context.Context) Request { return Request{} }

func (s *scripted) Admit(_ context.Context, request Request) (*Grant, error) {
	switch {
	case request.Alone:
		s.did("admit-alone")
	case request.Least > 0:
		s.did(fmt.Sprint("admit-", request.Least))
	default:
		s.did("admit")
	}
	if err := take(&s.refusals); err != nil {
		return nil, err
	}
	return &Grant{Share: s, Waited: take(&s.waits)}, nil
}

func (s *scripted) Release() { s.did("release") }

func (s *scripted) Execute(_ context.Context, grant *Grant) (Outcome, error) {
	if grant == nil {
		s.did("execute-elsewhere")
	} else {
		s.did("execute")
	}
	return take(&s.outcomes), take(&s.errs)
}

func (s *scripted) Store(context.Context) error {
	s.did("store")
	return nil
}

func TestPaths(t *testing.T) {
	killed := Outcome{Failed: true, Killed: true}
	const start, end = "key claim look ", " store release unclaim"
	for name, c := range map[string]struct {
		scripted
		calls, results string
		err            error
	}{
		"a hit":         {scripted{hits: []bool{true}}, start + "unclaim", "cached", nil},
		"a miss":        {scripted{}, start + "admit execute" + end, "ran", nil},
		"no key":        {scripted{uncacheable: true}, "key admit execute store release", "ran", nil},
		"a failure":     {scripted{outcomes: []Outcome{{Failed: true}}}, start + "admit execute release unclaim", "failed", nil},
		"a dependency":  {scripted{nexts: []Next{Replan}}, start + "key look admit execute" + end, "ran", nil},
		"a withdrawal":  {scripted{refusals: []error{ErrWithdrawn}}, start + "admit unclaim", "", ErrWithdrawn},
		"a long wait":   {scripted{waits: []time.Duration{time.Second}, hits: []bool{false, true}}, start + "admit key look release unclaim", "cached", nil},
		"a lost claim":  {scripted{claimsLost: []bool{true, true}, hits: []bool{false, true}}, "key lost look lost claim key look unclaim", "cached", nil},
		"a hung holder": {scripted{claimsLost: []bool{true, true, true}, impatient: true}, "key lost look lost key lost look admit execute store release", "ran", nil},
		"a worker": {
			scripted{refusals: []error{ErrElsewhere}, outcomes: []Outcome{{Remote: true}}},
			start + "admit execute-elsewhere store unclaim", "remote", nil,
		},
		"a dead worker": {
			scripted{nexts: []Next{Proceed}, errs: []error{&Declined{}}},
			start + "execute-elsewhere key look admit execute" + end, "ran", nil,
		},
		"a declined plan": {scripted{errs: []error{&Declined{CPU: 1}}}, start + "admit execute key look execute" + end, "abandoned ran", nil},
		"a stop": {
			scripted{errs: []error{&Stopped{Least: 7}}},
			start + "admit execute release unclaim " + start + "admit-7 execute" + end, "abandoned ran", nil,
		},
		"two kills": {
			scripted{outcomes: []Outcome{killed, killed}},
			start + "admit execute release unclaim " + start + "admit-alone execute release unclaim", "abandoned failed", nil,
		},
	} {
		s := &Solver{Claims: &c.scripted, Resources: &c.scripted, Notify: func(string) {}}
		err := s.Solve(t.Context(), &c.scripted)
		var results []string
		for _, report := range s.Reports {
			results = append(results, string(report.Result))
		}
		if calls := strings.Join(c.log, " "); calls != c.calls || strings.Join(results, " ") != c.results || !errors.Is(err, c.err) {
			t.Errorf("%s:\n got %s; %s; %v\nwant %s; %s; %v", name, calls, results, err, c.calls, c.results, c.err)
		}
	}
}
