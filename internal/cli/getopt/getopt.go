// Package getopt reads a command line by the rules of GNU getopt_long, which
// ninja's callers rely on: clusters (-nv), attached values (-j4), options after
// operands, abbreviated long options, and "--".
package getopt

import (
	"fmt"
	"strings"
)

// Long describes an option that is spelled --name.
type Long struct {
	Name     string
	HasValue bool
}

// Option is one option as it was given.
type Option struct {
	// Name is the letter of a short option, or the whole name of a long one.
	Name  string
	Value string
}

// Parser hands out the options of a command line one at a time.
type Parser struct {
	short    string
	long     []Long
	unread   []string
	cluster  string
	operands []string
	err      error
}

// New returns a Parser of args, which lack the program's name. In short, a
// letter followed by a colon takes a value.
func New(args []string, short string, long ...Long) *Parser {
	return &Parser{short: short, long: long, unread: args}
}

// Next returns the next option. It returns false at the end, or when Err is set.
func (p *Parser) Next() (Option, bool) {
	for p.cluster == "" {
		if p.err != nil || len(p.unread) == 0 {
			return Option{}, false
		}
		switch arg := p.take(); {
		case arg == "--":
			p.operands = append(p.operands, p.unread...)
			p.unread = nil
		case strings.HasPrefix(arg, "--"):
			return p.nextLong(arg)
		case len(arg) > 1 && arg[0] == '-':
			p.cluster = arg[1:]
		default:
			p.operands = append(p.operands, arg)
		}
	}
	return p.nextShort()
}

// Err is what stopped Next, in getopt's words, or nil.
func (p *Parser) Err() error { return p.err }

// Operands are the arguments that Next has passed over as no options.
func (p *Parser) Operands() []string { return p.operands }

// Unread are the arguments that Next has not reached, for an option that ends
// the parsing and hands the rest on.
func (p *Parser) Unread() []string { return p.unread }

func (p *Parser) take() string {
	arg := p.unread[0]
	p.unread = p.unread[1:]
	return arg
}

func (p *Parser) fail(format string, args ...any) (Option, bool) {
	p.cluster, p.err = "", fmt.Errorf(format, args...)
	return Option{}, false
}

func (p *Parser) nextShort() (Option, bool) {
	option := Option{Name: p.cluster[:1]}
	p.cluster = p.cluster[1:]
	switch {
	case option.Name == ":" || !strings.Contains(p.short, option.Name):
		return p.fail("invalid option -- '%s'", option.Name)
	case !strings.Contains(p.short, option.Name+":"):
	case p.cluster != "":
		option.Value, p.cluster = p.cluster, ""
	case len(p.unread) > 0:
		option.Value = p.take()
	default:
		return p.fail("option requires an argument -- '%s'", option.Name)
	}
	return option, true
}

func (p *Parser) nextLong(arg string) (Option, bool) {
	name, value, attached := strings.Cut(arg[2:], "=")
	matches := p.matches(name)
	if len(matches) == 0 {
		return p.fail("unrecognized option '%s'", arg)
	}
	if len(matches) > 1 {
		var names strings.Builder
		for _, match := range matches {
			names.WriteString(" '--" + match.Name + "'")
		}
		return p.fail("option '%s' is ambiguous; possibilities:%s", arg, names.String())
	}
	long := matches[0]
	if attached && !long.HasValue {
		return p.fail("option '--%s' doesn't allow an argument", long.Name)
	}
	if long.HasValue && !attached {
		if len(p.unread) == 0 {
			return p.fail("option '--%s' requires an argument", long.Name)
		}
		value = p.take()
	}
	return Option{Name: long.Name, Value: value}, true
}

// matches returns the option of that name, or else those that it abbreviates.
func (p *Parser) matches(name string) []Long {
	var matches []Long
	for _, long := range p.long {
		if long.Name == name {
			return []Long{long}
		}
		if strings.HasPrefix(long.Name, name) {
			matches = append(matches, long)
		}
	}
	return matches
}
