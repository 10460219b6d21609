package view

import (
	"slices"
	"strings"
)

const (
	columnGap = 2
	// minLastColumn is the room below which the last column moves under its row.
	minLastColumn = 32
	// briefLines is how much of the last column a table shows that is not wide.
	briefLines = 3
)

// table has aligned columns and a last one of free text.
type table struct {
	columns []column
	rows    [][]span
	// wide shows the whole of the last column.
	wide bool
}

type column struct {
	header string
	// hidden columns keep their cells in rows, so that callers fill every row alike.
	hidden bool
	// optional columns are hidden when all their cells are empty.
	optional bool
}

func (t *table) add(cells ...span) { t.rows = append(t.rows, cells) }

// widths returns the room that each column but the last takes with its gap, and their sum. It is 0 for one not shown.
func (t *table) widths() (widths []int, total int) {
	widths = make([]int, len(t.columns)-1)
	for i := range widths {
		for _, row := range t.rows {
			widths[i] = max(widths[i], row[i].width())
		}
		if column := t.columns[i]; column.hidden || column.optional && widths[i] == 0 {
			widths[i] = 0
		} else {
			widths[i] = max(widths[i], len(column.header)) + columnGap
		}
		total += widths[i]
	}
	return widths, total
}

// fittingTable renders the compact form of a table if the columns of the full one are too wide.
func fittingTable(terminal Terminal, build func(compact bool) *table) string {
	t := build(false)
	if _, total := t.widths(); terminal.Width > 0 && total-columnGap > terminal.Width {
		t = build(true)
	}
	return t.render(terminal)
}

func (t *table) render(terminal Terminal) string {
	widths, indent := t.widths()
	longest := 0
	for _, row := range t.rows {
		longest = max(longest, row[len(widths)].width())
	}
	below := terminal.Width > 0 && terminal.Width-indent < min(minLastColumn, max(longest, len(t.columns[len(widths)].header)))
	header := make([]span, len(t.columns))
	for i, column := range t.columns {
		header[i] = span{column.header, strong}
	}
	if below {
		indent, header[len(widths)] = columnGap, span{}
	}
	var out strings.Builder
	for _, row := range slices.Concat([][]span{header}, t.rows) {
		line, rest := alignCells(terminal, row, widths), t.lastColumn(terminal, row[len(widths)], indent)
		if !below && len(rest) > 0 {
			line, rest = line+terminal.paint(rest[0]), rest[1:]
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
		for _, text := range rest {
			out.WriteString(strings.Repeat(" ", indent) + terminal.paint(text) + "\n")
		}
	}
	return out.String()
}

func alignCells(terminal Terminal, row []span, widths []int) string {
	var line strings.Builder
	for i, width := range widths {
		if width == 0 {
			continue
		}
		cell := row[i]
		if cell.text == "" {
			cell = span{"-", faint}
		}
		line.WriteString(terminal.paint(cell) + strings.Repeat(" ", width-cell.width()))
	}
	return line.String()
}

func (t *table) lastColumn(terminal Terminal, cell span, indent int) []span {
	if cell.text == "" {
		return nil
	}
	lines := terminal.wrap(cell, indent)
	// In a pipe, each row is one line.
	if terminal.Width == 0 && t.wide {
		return []span{cell}
	} else if terminal.Width == 0 && len(lines) > 1 {
		return []span{{lines[0].text + " … (more with -o wide)", cell.tone}}
	}
	if !t.wide && len(lines) > briefLines+1 {
		lines = append(lines[:briefLines], span{"… (more with -o wide)", faint})
	}
	return lines
}
