package workspace

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Supervisor follows an evaluation in a process that may be lost. The interpreter
// can be stopped only between its steps, and one step can pass any limit.
type Supervisor interface {
	// Step is called at each statement, call, turn of a loop and rule, with a
	// function that gives the place.
	Step(place func() Stack)
	// Abort ends the process, which has passed its limit of memory or time. It may
	// be called from any goroutine.
	Abort(reason string)
}

// Step tells the supervisor of work that is not the interpreter's.
func (w *Workspace) Step(place Stack) {
	if w.Supervisor != nil {
		w.Supervisor.Step(func() Stack { return place })
	}
}

// place is where the interpreter is. It checks the limits first, so that one
// which has been passed is not laid to a later place.
func (g *guard) place() Stack {
	g.check()
	return callers(g.running[len(g.running)-1].thread.CallStack())
}

// markName is a value that no file can name, as it is not an identifier.
const markName = "."

// markStatements puts a use of the statementMark before each statement of a
// node, since the interpreter has no hook for them. It does not count as a step.
func markStatements(node syntax.Node) {
	mark := func(block *[]syntax.Stmt) {
		var marked []syntax.Stmt
		for _, statement := range *block {
			at := syntax.Start(statement)
			name := &syntax.Ident{NamePos: at, Name: markName}
			marked = append(marked, &syntax.ExprStmt{X: &syntax.DotExpr{X: name, Dot: at, NamePos: at, Name: name}}, statement)
		}
		*block = marked
	}
	switch n := node.(type) {
	case *syntax.File:
		mark(&n.Stmts)
	case *syntax.DefStmt:
		mark(&n.Body)
	case *syntax.ForStmt:
		mark(&n.Body)
	case *syntax.IfStmt:
		mark(&n.True)
		mark(&n.False)
	}
}

// statementMark tells the supervisor when any of its fields is read.
type statementMark struct {
	starlark.Value
	guard *guard
}

func (m statementMark) AttrNames() []string { return nil }

func (m statementMark) Attr(string) (starlark.Value, error) {
	m.guard.supervisor.Step(m.guard.place)
	return starlark.None, nil
}
