package main

import (
	"os/exec"
	"testing"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/driver/drivertest"
)

func TestMain(m *testing.M) { drivertest.Main(m, gfortran{}) }

func TestConformance(t *testing.T) {
	if _, err := exec.LookPath("gfortran"); err != nil {
		t.Skip("needs gfortran")
	}
	files := drivertest.Files{
		"shapes.F90":         "module shapes\n  include 'sides.inc'\nend module\n",
		"main.F90":           "program main\n  use shapes\n  print *, sides\nend program\n",
		"plain.f90":          "subroutine plain\nend subroutine\n",
		"dated.F90":          "subroutine dated\n  print *, __DATE__\nend subroutine\n",
		"broken.f90":         "program broken\n  x = = 1\nend program\n",
		"includes/sides.inc": "integer, parameter :: sides = 4\n",
		"modules/":           "",
	}
	shapes := []string{"gfortran", "-O2", "-Iincludes", "-J", "modules", "-c", "shapes.F90"}
	drivertest.Run(t, drivertest.Suite{
		Driver: gfortran{},
		Samples: []drivertest.Sample{
			{
				Name: "defines a module", Files: files, Kind: driver.Compile, Args: shapes,
				Shadows: drivertest.Files{"sides.inc": "integer, parameter :: sides = 3\n"},
			},
			{
				Name: "uses a module", Files: files, Kind: driver.Compile, Setup: [][]string{shapes},
				Args:    []string{"gfortran", "-g", "-Imodules", "-c", "main.F90", "-o", "main.o"},
				Shadows: drivertest.Files{"shapes.mod": "another module"},
			},
			{Name: "not preprocessed", Files: files, Kind: driver.Compile, Args: []string{"gfortran", "-c", "plain.f90"}, Uncacheable: true},
			{Name: "the date", Files: files, Kind: driver.Compile, Args: []string{"gfortran", "-c", "dated.F90"}, Uncacheable: true},
			{Name: "unknown flag", Args: []string{"gfortran", "-march=native", "-c", "main.F90"}, Opaque: true},
			{Name: "link", Args: []string{"gfortran", "main.o"}, Opaque: true},
		},
		Failures: []drivertest.Failure{{
			Name: "syntax", Files: files, Args: []string{"gfortran", "-c", "broken.f90"},
			File: "broken.f90", Line: 2, Message: "Invalid character",
		}},
	})
}
