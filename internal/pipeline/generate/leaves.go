package generate

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"slices"
)

// Leaf is a generator other than a matrix or a merge.
type Leaf struct {
	Kind Kind
	Spec json.RawMessage
	// TopLevel and SecondInMatrix say where it stands.
	TopLevel, SecondInMatrix bool
}

// Leaves yields the valid generators of a set that are of the wanted kinds, at any depth. A matrix's second child comes
// first as written. Only if the caller goes on, and it holds a template, is the first child run, to yield the second
// as rendered for each row.
func (g *Generator) Leaves(ctx context.Context, request Request, wanted ...Kind) iter.Seq[Leaf] {
	return func(yield func(Leaf) bool) {
		walker := &leafWalker{reading: g.newReading(request), wanted: wanted, yield: yield}
		walker.matrix = func(n *node) bool { return walker.walkRendered(ctx, n) }
		walker.walkAll()
	}
}

// WrittenLeaves returns the leaves as they are written. It runs no template, and says if one may give further leaves.
func (g *Generator) WrittenLeaves(request Request, wanted ...Kind) (leaves []Leaf, templated bool) {
	walker := &leafWalker{reading: g.newReading(request), wanted: wanted}
	walker.yield = func(leaf Leaf) bool {
		leaves = append(leaves, leaf)
		return true
	}
	walker.matrix = func(n *node) bool {
		// Kubernetes never escapes a brace in JSON.
		templated = templated || bytes.Contains(n.children[1].body, []byte("{{"))
		return true
	}
	walker.walkAll()
	return leaves, templated
}

// leafWalker's methods return false once the caller has stopped.
type leafWalker struct {
	reading *reading
	wanted  []Kind
	yield   func(Leaf) bool
	// matrix is called for one whose second child holds a wanted kind.
	matrix func(*node) bool
}

func (w *leafWalker) walkAll() {
	for i, entry := range w.reading.request.Spec.Generators {
		nodes, _ := w.reading.parseEntry(indexed("generators", i), entry) // Generate reports the error.
		for _, n := range nodes {
			if !w.walk(n, false) {
				return
			}
		}
	}
}

func (w *leafWalker) holdsWanted(n *node) bool {
	return n.err == nil && (slices.Contains(w.wanted, n.kind) || slices.ContainsFunc(n.children, w.holdsWanted))
}

func (w *leafWalker) walk(n *node, second bool) bool {
	if !w.holdsWanted(n) {
		return true
	}
	if len(n.children) == 0 {
		return w.yield(Leaf{Kind: n.kind, Spec: n.body, TopLevel: n.depth == 0, SecondInMatrix: second})
	}
	for i, child := range n.children {
		if !w.walk(child, n.kind == kindMatrix && i == 1) {
			return false
		}
	}
	return n.kind != kindMatrix || !w.holdsWanted(n.children[1]) || w.matrix(n)
}

func (w *leafWalker) walkRendered(ctx context.Context, matrix *node) bool {
	second, err := w.reading.compileSecondChild(matrix.children[1])
	if err != nil || second.fields.Static() {
		return true
	}
	firsts, _ := w.reading.run(ctx, matrix.children[0], "") // Without rows, there is nothing to render.
	for _, first := range firsts {
		if first.Err != nil {
			continue
		}
		body, err := second.bodyFor(first.Params)
		if err == nil && !w.walk(w.reading.parseBody(*second.node, body), true) {
			return false
		}
	}
	return true
}
