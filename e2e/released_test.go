package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/saggar-build/saggar/driver"
	"github.com/saggar-build/saggar/e2e/testdata/released/plugin/wire"
)

// keeps shapes|values OLD NEW checks each JSON file in the folder OLD against the
// one of that name in NEW. Every field must still be there, with the same type or
// the same value. Added fields are fine.
func keeps(ts *testscript.TestScript, _ bool, args []string) {
	if len(args) != 3 || args[0] != "shapes" && args[0] != "values" {
		ts.Fatalf("usage: keeps shapes|values OLD NEW")
	}
	old, err := os.ReadDir(ts.MkAbs(args[1]))
	ts.Check(err)
	for _, file := range old {
		var facts [2]map[string]bool
		for i, dir := range args[1:] {
			var value any
			ts.Check(json.Unmarshal([]byte(ts.ReadFile(filepath.Join(dir, file.Name()))), &value))
			facts[i] = map[string]bool{}
			listFacts(facts[i], "", value, args[0] == "values")
		}
		maps.DeleteFunc(facts[0], func(fact string, _ bool) bool { return facts[1][fact] })
		if len(facts[0]) > 0 {
			ts.Fatalf("%s no longer has %q", file.Name(), slices.Sorted(maps.Keys(facts[0])))
		}
	}
}

// listFacts adds the type, or the exact value, of everything at and below a path.
func listFacts(facts map[string]bool, path string, value any, exact bool) {
	// The keys of these objects are data.
	byData := slices.Contains([]string{".env", ".roots", ".not_varied"}, filepath.Ext(path))
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			if byData && !exact {
				key = "*"
			}
			listFacts(facts, path+"."+key, field, exact)
		}
	case []any:
		for i, item := range value {
			if exact {
				facts[fmt.Sprintf("%s has %d items", path, len(value))] = true
				listFacts(facts, fmt.Sprintf("%s[%d]", path, i), item, exact)
			} else {
				listFacts(facts, path+"[]", item, exact)
			}
		}
	default:
		if exact {
			facts[fmt.Sprintf("%s = %v", path, value)] = true
		}
	}
	facts[fmt.Sprintf("%s is %T", path, value)] = true
}

// gob matches fields by name, and silently drops one that the other side lacks.
func TestProtocolKeepsReleasedFields(t *testing.T) {
	for _, pair := range [][2]any{
		{wire.Info{}, driver.Info{}},
		{wire.IdentifyRequest{}, driver.IdentifyRequest{}},
		{wire.AnalyzeRequest{}, driver.AnalyzeRequest{}},
		{wire.AccountRequest{}, driver.AccountRequest{}},
		{wire.Account{}, driver.Account{}},
		{wire.SpellRequest{}, driver.SpellRequest{}},
		{wire.Spelling{}, driver.Spelling{}},
		{wire.DiagnoseRequest{}, driver.DiagnoseRequest{}},
		{wire.Diagnostic{}, driver.Diagnostic{}},
		{wire.FindRequest{}, driver.FindRequest{}},
		{wire.Candidate{}, driver.Candidate{}},
		{wire.Problem{}, driver.Problem{}},
		{wire.PreprocessRequest{}, driver.PreprocessRequest{}},
		{wire.FallbackRequest{}, driver.FallbackRequest{}},
		{wire.Estimate{}, driver.Estimate{}},
		{wire.Survey{}, driver.Survey{}},
		{wire.HeaderRequest{}, driver.HeaderRequest{}},
		{wire.Outline{}, driver.Outline{}},
		{wire.ProposeRequest{}, driver.ProposeRequest{}},
		{wire.JudgeRequest{}, driver.JudgeRequest{}},
		{wire.Verdict{}, driver.Verdict{}},
	} {
		old := reflect.TypeOf(pair[0])
		wantFields(t, old.Name(), old, reflect.TypeOf(pair[1]))
	}
}

func wantFields(t *testing.T, path string, old, now reflect.Type) {
	switch kind := old.Kind(); {
	case kind != now.Kind():
		t.Errorf("%s was a %s, and is a %s", path, kind, now.Kind())
	case kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer:
		wantFields(t, path, old.Elem(), now.Elem())
	case kind == reflect.Struct:
		for field := range old.Fields() {
			if today, ok := now.FieldByName(field.Name); ok {
				wantFields(t, path+"."+field.Name, field.Type, today.Type)
			} else {
				t.Errorf("%s.%s is gone", path, field.Name)
			}
		}
	}
}
