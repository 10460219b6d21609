package generate

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/jsonscan"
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
		w := &leafWalker{reading: g.newReading(request), wanted: wanted, yield: yield, renders: true}
		w.walkAll(ctx)
	}
}

// WrittenLeaves returns the leaves as they are written. It runs no template, and says if one may give further leaves.
func (g *Generator) WrittenLeaves(request Request, wanted ...Kind) (leaves []Leaf, templated bool) {
	w := &leafWalker{reading: g.newReading(request), wanted: wanted, yield: func(leaf Leaf) bool {
		leaves = append(leaves, leaf)
		return true
	}}
	w.walkAll(context.Background())
	return leaves, w.templated
}

type leafWalker struct {
	*reading
	wanted []Kind
	yield  func(Leaf) bool
	// renders lets it run the first child of a matrix, and templated says that this may give further leaves.
	renders, templated bool
	stopped            bool
}

func (w *leafWalker) walkAll(ctx context.Context) {
	for i, entry := range w.request.Spec.Generators {
		nodes, _ := w.parseEntry(indexed("generators", i), entry) // Generate reports the error.
		for _, n := range nodes {
			w.walk(ctx, n, false)
		}
	}
}

func (w *leafWalker) holdsWanted(n *node) bool {
	return n.err == nil && (slices.Contains(w.wanted, n.kind) || slices.ContainsFunc(n.children, w.holdsWanted))
}

func (w *leafWalker) walk(ctx context.Context, n *node, second bool) {
	if w.stopped || !w.holdsWanted(n) {
		return
	}
	if len(n.children) == 0 {
		w.stopped = !w.yield(Leaf{Kind: n.kind, Spec: n.body, TopLevel: n.depth == 0, SecondInMatrix: second})
	}
	for i, child := range n.children {
		w.walk(ctx, child, n.kind == kindMatrix && i == 1)
	}
	if n.kind == kindMatrix && w.holdsWanted(n.children[1]) {
		w.templated = w.templated || jsonscan.AnyString(n.children[1].body, func(text string) bool { return strings.Contains(text, "{{") })
		if w.renders && !w.stopped {
			w.walkRendered(ctx, n)
		}
	}
}

func (w *leafWalker) walkRendered(ctx context.Context, matrix *node) {
	second, err := w.compileSecondChild(matrix.children[1])
	if err != nil || second.fields.Static() {
		return
	}
	firsts, _ := w.run(ctx, matrix.children[0], "") // Without rows, there is nothing to render.
	for _, first := range firsts {
		if first.Err != nil || w.stopped {
			continue
		}
		if body, err := second.bodyFor(first.Params); err == nil {
			w.walk(ctx, w.parseBody(*second.node, body), true)
		}
	}
}
