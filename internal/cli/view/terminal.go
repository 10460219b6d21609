package view

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// minTextWidth is the narrowest column that text is wrapped into.
const minTextWidth = 20

// Terminal is what an output can do. The zero value is a pipe.
type Terminal struct {
	// Width is zero when lines may have any length.
	Width int
	Color bool
	// Live is true when a line can be written over.
	Live bool
}

// Detect looks at a stream, and at NO_COLOR, TERM and COLUMNS.
func Detect(stream any) Terminal {
	var terminal Terminal
	if file, ok := stream.(*os.File); ok && IsTerminal(file) {
		width, _, _ := term.GetSize(int(file.Fd())) // Zero if it is not known.
		terminal = Terminal{Width: width, Color: true, Live: true}
	}
	return terminal.limitedBy(os.Getenv)
}

func (t Terminal) limitedBy(getenv func(string) string) Terminal {
	t.Live = t.Live && getenv("TERM") != "dumb"
	t.Color = t.Color && t.Live && getenv("NO_COLOR") == ""
	if columns, err := strconv.Atoi(getenv("COLUMNS")); err == nil && columns > 0 {
		t.Width = columns
	}
	return t
}

// IsTerminal reports whether a person is at the other end of a stream.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// tone is a Select Graphic Rendition code. Only the basic colours follow the user's theme.
type tone string

const (
	plain   tone = ""
	strong  tone = "1"
	faint   tone = "2"
	bad     tone = "31"
	good    tone = "32"
	waiting tone = "33"
)

// span is text in one tone. Its text is raw: paint, the only way from a span to the output, makes it safe.
type span struct {
	text string
	tone tone
}

func (s span) width() int { return ansi.StringWidth(Text(s.text)) }

func (t Terminal) paint(s span) string {
	if !t.Color || s.tone == plain || s.text == "" {
		return Text(s.text)
	}
	return "\x1b[" + string(s.tone) + "m" + Text(s.text) + ansi.ResetStyle
}

// pipeWidth keeps usual lines whole for grep, and a long error readable in a log.
const pipeWidth = 400

// wrap breaks a span into lines that fit beside the given number of cells. It breaks at spaces where it can, unlike
// ansi.Wrap, which would also split every name at its hyphens.
func (t Terminal) wrap(s span, used int) []span {
	room := max(cmp.Or(t.Width, pipeWidth)-used, minTextWidth)
	if s.width() <= room {
		return []span{s}
	}
	var lines []span
	var line string
	for word := range strings.SplitSeq(Text(s.text), " ") {
		if line != "" && ansi.StringWidth(line)+1+ansi.StringWidth(word) <= room {
			line += " " + word
			continue
		}
		for part := range strings.SplitSeq(ansi.Hardwrap(word, room, true), "\n") {
			if line != "" {
				lines = append(lines, span{line, s.tone})
			}
			line = part
		}
	}
	return append(lines, span{line, s.tone})
}

// mark returns the symbol and the tone of a condition's status, so that neither is needed to read the other.
func mark(status metav1.ConditionStatus) span {
	switch status {
	case metav1.ConditionTrue:
		return span{"✓", good}
	case metav1.ConditionFalse:
		return span{"✗", bad}
	default:
		return span{"…", waiting}
	}
}
