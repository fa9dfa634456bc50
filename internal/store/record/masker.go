package record

import (
	"sync"

	"github.com/saggar-build/saggar/internal/base/secret"
)

// These bound the cost of a build in which each step has a secret of its own.
const (
	// maxLearned is how many values from earlier steps are looked for in later ones.
	maxLearned = 64
	// maxChecks is how many values get a check, and maxFailedChecks how many do if
	// their steps failed. Each takes a tenth of a second.
	maxChecks, maxFailedChecks = 4, 32
)

// These bound the search of a step's sources for what its output may repeat.
const maxSources, maxSourceSize = 16, 16 << 10

// masker takes the secrets out of the steps of one build.
type masker struct {
	args []string

	mu sync.Mutex
	// known holds the secrets of the process, and those that steps have labelled.
	// An opaque step sees, and may print, variables that its record omits.
	known *secret.Set
	// limit is the most that known may hold, or 0 before its first use.
	limit  int
	checks map[string]func() []byte
}

func (m *masker) secrets() *secret.Set {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.limit == 0 {
		m.known = secret.Environment().WithArgs(m.args)
		m.limit, m.checks = m.known.Len()+maxLearned, map[string]func() []byte{}
	}
	return m.known
}

// learn returns the secrets of the build so far, with the step's.
func (m *masker) learn(step *Step) *secret.Set {
	for {
		before := m.secrets()
		all := step.AddSecrets(before)
		for _, arguments := range secret.ResponseFiles(step.Dir, step.Command) {
			all = all.WithCommand(arguments)
		}
		if all == before || all.Len() > m.limit || m.replace(before, all) {
			return all
		}
	}
}

// replace fails if another step has added to the secrets meanwhile.
func (m *masker) replace(before, after *secret.Set) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == before {
		m.known = after
	}
	return m.known == after
}

// mask returns a copy of step without secrets, and with the checks by which a
// replay knows them again. It also returns the secrets.
func (m *masker) mask(step *Step) (*Step, *secret.Set) {
	secrets := m.learn(step).WithOutput(string(step.Output))
	if step.Opaque != "" && len(step.Output) > 0 {
		// A script may print what it has read from a file of settings.
		for _, source := range step.Sources[:min(len(step.Sources), maxSources)] {
			secrets = secrets.WithFile(source, secret.ReadFile(step.Absolute(source), maxSourceSize))
		}
	}
	masked := step.without(secrets)
	for i, ref := range masked.Secrets {
		if value, ok := secrets.Value(ref.Name); ok {
			masked.Secrets[i].Check = m.check(value, step.Result == Failed)()
		}
	}
	return masked, secrets
}

func (m *masker) check(value string, failed bool) func() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.checks[value] == nil {
		if len(m.checks) >= maxFailedChecks || len(m.checks) >= maxChecks && !failed {
			return func() []byte { return nil }
		}
		m.checks[value] = sync.OnceValue(func() []byte { return secret.NewCheck(value) })
	}
	return m.checks[value]
}

// Secrets returns those of the process, and of the steps that have been added.
func (w *Writer) Secrets() *secret.Set { return w.masker.secrets() }

// SecretsOf returns Secrets, and those of a step that has not been masked.
func (w *Writer) SecretsOf(step *Step) *secret.Set { return w.masker.learn(step) }
