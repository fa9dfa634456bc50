package runner

import "github.com/saggar-build/saggar/internal/store/record"

// KeepDiagnosis adds what was found out about a failure to the record.
func (s *Session) KeepDiagnosis(d record.Diagnosis) {
	if !s.DryRun {
		s.record.AddDiagnosis(d)
	}
}

// KeepWarnings adds lines that others have printed about the build to the record.
func (s *Session) KeepWarnings(lines []string) { s.record.AddWarnings(lines...) }
