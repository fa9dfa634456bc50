package main

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/saggar-build/saggar/driver"
)

// gfortran prints a place, then the source line, and the message last.
var (
	colour  = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	place   = regexp.MustCompile(`^(\S.*):(\d+):(\d+):$`)
	excerpt = regexp.MustCompile(`^[ \d]+ \| `)
	message = regexp.MustCompile(`^(?:f951: )?(Fatal Error|Error|Warning): (.*)`)
)

func (gfortran) Diagnose(_ context.Context, req driver.DiagnoseRequest) ([]driver.Diagnostic, error) {
	var found []driver.Diagnostic
	var next driver.Diagnostic
	for line := range strings.Lines(colour.ReplaceAllString(string(req.Output), "")) {
		line = strings.TrimRight(line, "\r\n")
		if m := place.FindStringSubmatch(line); m != nil {
			next = driver.Diagnostic{Location: driver.Location{File: m[1]}}
			next.Location.Line, _ = strconv.Atoi(m[2])
			next.Location.Column, _ = strconv.Atoi(m[3])
		} else if excerpt.MatchString(line) {
			next.Excerpt = append(next.Excerpt, line)
		} else if m := message.FindStringSubmatch(line); m != nil {
			next.Severity, next.Message = driver.Error, m[2]
			if m[1] == "Warning" {
				next.Severity = driver.Warning
			}
			found, next = append(found, next), driver.Diagnostic{}
		}
	}
	return found, nil
}
