package ninjacli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/saggar-build/saggar/internal/build/schedule"
)

// statusLine is the format of the line that is printed for each step.
type statusLine struct {
	parts []statusPart
	// recent are the times at which the last steps finished, window at most.
	recent       []time.Duration
	window       int
	lastFinished int
	recentRate   float64
}

// statusPart is literal text, a variable of --status, or a fault in the format.
type statusPart struct {
	text     string
	variable string
	err      error
}

// placeholderVariable names the variable that a letter in NINJA_STATUS means.
func placeholderVariable(letter byte) string {
	if i := strings.IndexByte("strufocpPewEW", letter); i >= 0 {
		return [...]string{
			"started", "total", "running", "remaining", "finished", "rate", "current_rate",
			"progress", "predicted_progress", "elapsed_seconds", "elapsed", "eta_seconds", "eta",
		}[i]
	}
	return ""
}

// parsePlaceholders reads NINJA_STATUS, which the description always follows.
func (s *statusLine) parsePlaceholders(format string) {
	for {
		text, rest, found := strings.Cut(format, "%")
		s.parts = append(s.parts, statusPart{text: text})
		if !found {
			break
		}
		letter := rest[:min(len(rest), 1)]
		format = rest[len(letter):]
		switch {
		case letter == "%":
			s.parts = append(s.parts, statusPart{text: "%"})
		case letter != "" && placeholderVariable(letter[0]) != "":
			s.parts = append(s.parts, statusPart{variable: placeholderVariable(letter[0])})
		default:
			s.parts = append(s.parts, statusPart{err: fatal("unknown placeholder '%" + letter + "' in $NINJA_STATUS")})
		}
	}
	s.parts = append(s.parts, statusPart{variable: "description"})
}

// parseVariables reads --status, which has the syntax of a value in a manifest.
func (s *statusLine) parseVariables(format string) error {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	for {
		text, rest, found := strings.Cut(format, "$")
		s.parts = append(s.parts, statusPart{text: text})
		if !found {
			return nil
		}
		var part statusPart
		switch {
		case rest != "" && strings.IndexByte("$ :", rest[0]) >= 0:
			part.text, format = rest[:1], rest[1:]
		case strings.HasPrefix(rest, "{") && strings.Contains(rest, "}"):
			part.variable, format, _ = strings.Cut(rest[1:], "}")
		default:
			format = strings.TrimLeft(rest, nameCharacters)
			part.variable = rest[:len(rest)-len(format)]
		}
		if part.text == "" && part.variable == "" {
			return errors.New("bad $-escape (literal $ must be written as $$)")
		}
		s.parts = append(s.parts, part)
	}
}

func (s *statusLine) render(p schedule.Progress, running int, description string) (string, error) {
	var line strings.Builder
	for _, part := range s.parts {
		value := part.text
		switch part.variable {
		case "":
			if part.err != nil {
				return "", part.err
			}
		case "description":
			value = description
		case "running":
			value = strconv.Itoa(running)
		default:
			if value = s.value(part.variable, p); value == "" {
				return "", fatal("unknown variable '" + part.variable + "' in --status format")
			}
		}
		line.WriteString(value)
	}
	return line.String(), nil
}

// value returns "" for a name that is no variable.
func (s *statusLine) value(name string, p schedule.Progress) string {
	switch name {
	case "started":
		return strconv.Itoa(p.Started)
	case "total":
		return strconv.Itoa(p.Total)
	case "remaining":
		return strconv.Itoa(p.Total - p.Started)
	case "finished":
		return strconv.Itoa(p.Finished)
	case "rate":
		return fmt.Sprintf("%.1f", float64(p.Finished)/max(p.Elapsed, time.Millisecond).Seconds())
	case "current_rate":
		return s.currentRate(p)
	case "progress":
		return fmt.Sprintf("%3d%%", 100*p.Finished/max(p.Total, 1))
	case "predicted_progress":
		return fmt.Sprintf("%3d%%", int(100*p.Fraction()))
	case "elapsed_seconds", "elapsed", "eta_seconds", "eta":
		return timeValue(name, p)
	}
	return ""
}

// currentRate is steps a second, over as many of the last as run at once.
func (s *statusLine) currentRate(p schedule.Progress) string {
	if len(s.recent) == 0 || p.Finished != s.lastFinished {
		s.lastFinished = p.Finished
		if len(s.recent) == s.window && s.window > 0 {
			s.recent = s.recent[1:]
		}
		s.recent = append(s.recent, p.Elapsed.Truncate(time.Millisecond))
		if span := s.recent[len(s.recent)-1] - s.recent[0]; span > 0 {
			s.recentRate = float64(len(s.recent)) / span.Seconds()
		}
	}
	if s.recentRate == 0 {
		return "?"
	}
	return fmt.Sprintf("%.1f", s.recentRate)
}

func timeValue(name string, p schedule.Progress) string {
	elapsed, eta := p.Elapsed.Seconds(), -1.0
	if fraction := p.Fraction(); fraction > 0 {
		eta = max(elapsed/fraction-elapsed, 0)
	}
	seconds := elapsed
	if strings.HasPrefix(name, "eta") {
		seconds = eta
	}
	switch whole := int64(seconds); {
	case seconds < 0:
		return "?"
	case strings.HasSuffix(name, "_seconds"):
		return fmt.Sprintf("%.3f", seconds)
	case max(elapsed, eta) >= 3600:
		return fmt.Sprintf("%d:%02d:%02d", whole/3600, whole/60%60, whole%60)
	default:
		return fmt.Sprintf("%02d:%02d", whole/60, whole%60)
	}
}
