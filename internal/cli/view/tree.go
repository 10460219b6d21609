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

// draw writes the node after the prefix first, and everything under it after the prefix rest.
func (n *node) draw(out *strings.Builder, terminal Terminal, first, rest string) {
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
			child.draw(out, terminal, rest+"├─ ", rest+"│  ")
		} else {
			child.draw(out, terminal, rest+"└─ ", rest+"   ")
		}
	}
}

func (n *node) render(terminal Terminal) string {
	var out strings.Builder
	n.draw(&out, terminal, "", "")
	return out.String()
}

// sections renders each tree that has something under its label as a paragraph.
func sections(terminal Terminal, roots ...*node) string {
	var texts []string
	for _, root := range roots {
		if len(root.details)+len(root.children) > 0 {
			texts = append(texts, root.render(terminal))
		}
	}
	return paragraphs(texts...)
}

// paragraphs puts a blank line between the texts that are not empty. Each ends with a line break.
func paragraphs(texts ...string) string { return join("\n", texts...) }
