package ninjatool

import (
	"errors"

	"github.com/saggar-build/saggar/internal/build/graph"
)

func query(s *session) error {
	if len(s.operands) == 0 {
		return errors.New("expected a target to query")
	}
	for _, name := range s.operands {
		file, err := s.graph.Resolve(name)
		if err != nil {
			return err
		}
		s.print(s.graph.Path(file), ":\n")
		if id := s.graph.Producer(file); id != graph.NoStep {
			s.printStep(id)
		}
		s.print("  outputs:\n")
		s.printFiles("", s.outputsOfUsers(file, s.graph.Inputs))
		if validated := s.outputsOfUsers(file, s.graph.Validations); len(validated) > 0 {
			s.print("  validation for:\n")
			s.printFiles("", validated)
		}
	}
	return nil
}

func (s *session) printStep(id graph.StepID) {
	s.tryDyndep(id)
	s.print("  input: ", s.ruleOf(id), "\n")
	explicit := s.graph.ExplicitInputs(id)
	s.printFiles("", explicit)
	s.printFiles("| ", s.graph.Dependencies(id)[len(explicit):])
	s.printFiles("|| ", s.graph.OrderOnlyInputs(id))
	if validations := s.graph.Validations(id); len(validations) > 0 {
		s.print("  validations:\n")
		s.printFiles("", validations)
	}
}

func (s *session) printFiles(sign string, files []graph.FileID) {
	for _, file := range files {
		s.print("    ", sign, s.graph.Path(file), "\n")
	}
}

// outputsOfUsers returns a step's outputs for each time that its list has file.
func (s *session) outputsOfUsers(file graph.FileID, list func(graph.StepID) []graph.FileID) []graph.FileID {
	var outputs []graph.FileID
	for id := range s.numSteps() {
		for _, listed := range list(id) {
			if listed == file {
				outputs = append(outputs, s.graph.Outputs(id)...)
			}
		}
	}
	return outputs
}
