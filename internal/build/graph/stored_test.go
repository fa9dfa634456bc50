package graph

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// A new trait can fit in padding, and would then be read from old files as false.
func TestLayoutRisesWithTheFieldsOfAStep(t *testing.T) {
	var fields []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[step]()) {
		fields = append(fields, fmt.Sprint(field.Name, "@", field.Offset))
	}
	got := fmt.Sprint(Layout>>8, ": ", strings.Join(fields, " "))
	const want = "2: Traits@0 CommandHash@0 Pool@8 Dyndep@12 Deps@16 HasDepfile@17 Phony@18 Restat@19 Generator@20 " +
		"Hermetic@21 outputs@24 implicitOutputs@28 inputs@32 implicitInputs@36 orderOnly@40 validations@44 end@48 extension@52"
	if got != want {
		t.Errorf("raise the first term of Layout, and then expect\n%s", got)
	}
}
