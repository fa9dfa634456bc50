package workspace

import (
	"errors"
	"fmt"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Value is an attribute's value: nil, a string, a bool, an int, a []string, a
// Dict, a Sum, or an error that says why it is none of these. A Label becomes
// a string that means the same in every package.
type Value any

// Dict is a dictionary of strings, in the order written.
type Dict []Entry

// Entry is one entry of a Dict.
type Entry struct{ Key, Value string }

// Sum is the terms of an expression such as [...] + select(...). Each is a
// Select or a plain Value.
type Sum []Value

// Select is one call of select.
type Select struct {
	Branches []Branch
	// NoMatchError is the user's message for when no branch applies.
	NoMatchError string
}

// Branch is the value that a Select has under a condition, which is a label.
type Branch struct {
	Condition string
	Value     Value
}

// convert copies a value, which the file is free to change afterwards.
func convert(v starlark.Value) Value {
	switch v := v.(type) {
	case starlark.NoneType:
		return nil
	case starlark.Bool:
		return bool(v)
	case starlark.Int:
		if n, err := starlark.AsInt32(v); err == nil {
			return n
		}
	case *sumValue:
		return v.terms
	case *starlark.List:
		return convertList(v)
	case starlark.Tuple:
		return convertList(v)
	case *starlark.Dict:
		dict, err := stringDict(v)
		if err != nil {
			return err
		}
		return dict
	}
	text, err := convertString(v)
	if err != nil {
		return err
	}
	return text
}

func convertString(v starlark.Value) (string, error) {
	switch v := v.(type) {
	case starlark.String:
		return string(v), taint(string(v))
	case labelValue:
		return v.String(), nil
	}
	return "", wrongType(v, "a string")
}

func convertList(list starlark.Indexable) Value {
	texts := make([]string, list.Len())
	for i := range texts {
		var err error
		if texts[i], err = convertString(list.Index(i)); err != nil {
			return fmt.Errorf("element %d: %w", i+1, err)
		}
	}
	return texts
}

func stringDict(dict *starlark.Dict) (Dict, error) {
	entries := make(Dict, 0, dict.Len())
	for k, v := range dict.Entries() {
		key, keyErr := convertString(k)
		value, valueErr := convertString(v)
		if err := errors.Join(keyErr, valueErr); err != nil {
			return nil, err
		}
		entries = append(entries, Entry{key, value})
	}
	return entries, nil
}

// toStarlark undoes convert. It returns nil for an error.
func toStarlark(value Value) starlark.Value {
	switch v := value.(type) {
	case string:
		return starlark.String(v)
	case bool:
		return starlark.Bool(v)
	case int:
		return starlark.MakeInt(v)
	case []string:
		return newList(v)
	case Sum:
		return &sumValue{v}
	case Dict:
		dict := starlark.NewDict(len(v))
		for _, entry := range v {
			// A new dictionary takes any string.
			_ = dict.SetKey(starlark.String(entry.Key), starlark.String(entry.Value))
		}
		return dict
	}
	return nil
}

// sumValue is what select returns, and what adding to that gives.
type sumValue struct{ terms Sum }

func newSelect(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var branches *starlark.Dict
	var s Select
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "x", &branches, "no_match_error?", &s.NoMatchError); err != nil {
		return nil, err
	}
	if branches.Len() == 0 {
		return nil, errors.New("select: the dictionary is empty, so nothing can match")
	}
	for key, value := range branches.Entries() {
		condition, err := convertString(key)
		if err != nil {
			return &sumValue{Sum{fmt.Errorf("a condition of select: %w", err)}}, nil
		}
		if _, nested := value.(*sumValue); nested {
			return nil, errors.New("select: a branch cannot be another select")
		}
		s.Branches = append(s.Branches, Branch{condition, convert(value)})
	}
	return &sumValue{Sum{s}}, nil
}

func (s *sumValue) String() string        { return "select(...)" }
func (s *sumValue) Type() string          { return "select" }
func (s *sumValue) Freeze()               {}
func (s *sumValue) Truth() starlark.Bool  { return true }
func (s *sumValue) Hash() (uint32, error) { return 0, errors.New("unhashable type: select") }

func (s *sumValue) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	if op != syntax.PLUS && op != syntax.PIPE {
		return nil, nil //nolint:nilnil // This is how an operand declines.
	}
	value := convert(other)
	terms, ok := value.(Sum)
	if !ok {
		terms = Sum{value}
	}
	if len(s.terms)+len(terms) > maxTerms {
		return nil, fmt.Errorf("a sum of selects has more than the limit of %d terms", maxTerms)
	}
	if side == starlark.Left {
		return &sumValue{slices.Concat(s.terms, terms)}, nil
	}
	return &sumValue{slices.Concat(terms, s.terms)}, nil
}
