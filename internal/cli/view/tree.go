package view

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// node is a label, lines of detail under it, and branches.
type node struct {
	label    span
	details  []span
	children []*node
}

func (n *node) branch(label span) *node {
	child := &node{label: label}
	n.children = append(n.children, child)
	return child
}

// detail adds a line, unless there is no text to follow its prefix.
func (n *node) detail(prefix, text string, tone tone) {
	if text != "" {
		n.details = append(n.details, span{prefix + text, tone})
	}
}

// render draws the node after the prefix first, and everything under it after the prefix rest.
func (n *node) render(out *strings.Builder, terminal Terminal, first, rest string) {
	under := rest + "  "
	if len(n.children) > 0 {
		under = rest + "│ "
	}
	write := func(prefix string, text span) {
		for _, line := range terminal.wrap(text, ansi.StringWidth(under)) {
			out.WriteString(terminal.paint(span{prefix, faint}) + terminal.paint(line) + "\n")
			prefix = under
		}
	}
	write(first, n.label)
	for _, detail := range n.details {
		write(under, detail)
	}
	for i, child := range n.children {
		if i < len(n.children)-1 {
			child.render(out, terminal, rest+"├─ ", rest+"│  ")
		} else {
			child.render(out, terminal, rest+"└─ ", rest+"   ")
		}
	}
}

// section draws a tree after a blank line, unless it has nothing under its label.
func section(out *strings.Builder, terminal Terminal, root *node) {
	if len(root.details)+len(root.children) == 0 {
		return
	}
	blankLine(out)
	root.render(out, terminal, "", "")
}

// blankLine sets what follows apart from what came before, if anything did.
func blankLine(out *strings.Builder) {
	if out.Len() > 0 {
		out.WriteString("\n")
	}
}
