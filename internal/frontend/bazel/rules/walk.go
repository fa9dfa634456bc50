package rules

import (
	"iter"
	"slices"
)

// What a target inherits is gathered by these walks when a command needs it. Were
// each target to keep a copy, a chain of them would take memory by its square.

// preorder gives each node once, before those below it.
func preorder[T comparable](top T, below func(T) []T) iter.Seq[T] {
	return func(yield func(T) bool) {
		seen := map[T]bool{}
		for stack := []T{top}; len(stack) > 0; {
			node := stack[len(stack)-1]
			if stack = stack[:len(stack)-1]; seen[node] {
				continue
			}
			if seen[node] = true; !yield(node) {
				return
			}
			for _, next := range slices.Backward(below(node)) {
				stack = append(stack, next)
			}
		}
	}
}

// postorder lists each node once, after those below it.
func postorder[T comparable](top T, below func(T) iter.Seq2[int, T]) []T {
	var order []T
	seen := map[T]bool{}
	var visit func(T)
	visit = func(node T) {
		if seen[node] {
			return
		}
		seen[node] = true
		for _, next := range below(node) {
			visit(next)
		}
		order = append(order, node)
	}
	visit(top)
	return order
}

// union joins lists in order, without repeats.
func union[T comparable](lists ...[]T) []T {
	joined := slices.Concat(lists...)
	if len(joined) < 2 {
		return joined
	}
	seen := make(map[T]struct{}, len(joined))
	return slices.DeleteFunc(joined, func(item T) bool {
		before := len(seen)
		seen[item] = struct{}{}
		return len(seen) == before
	})
}
