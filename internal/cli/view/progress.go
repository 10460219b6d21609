package view

import (
	"fmt"
	"io"

	"github.com/charmbracelet/x/ansi"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Progress follows a wait: on a terminal in one line that is written over, elsewhere with a line for each change.
type Progress struct {
	Out      io.Writer
	Terminal Terminal

	last span
}

// Set shows where a set stands.
func (p *Progress) Set(set *setclient.Set) {
	phase, message := set.Verdict()
	state := set.Name + " is " + string(phase)
	if wave, found := firstUnready(set.Status.Waves); found && phase == setclient.Progressing {
		state += fmt.Sprintf(" in wave %d", wave)
	}
	if phase != setclient.NoController {
		message = join("; ", message, set.Liveness.Note)
	}
	p.show(span{join(": ", state, message), plain})
}

// Error shows a failure after which the wait goes on.
func (p *Progress) Error(err error) { p.show(span{"trying again: " + err.Error(), waiting}) }

// Clear removes the live line.
func (p *Progress) Clear() {
	if p.Terminal.Live && p.last.text != "" {
		_, _ = io.WriteString(p.Out, "\r"+ansi.EraseLineRight)
	}
	p.last = span{}
}

func (p *Progress) show(line span) {
	if line == p.last {
		return
	}
	p.Clear()
	p.last = line
	text := p.Terminal.paint(line)
	switch {
	case !p.Terminal.Live:
		text += "\n"
	case p.Terminal.Width > 0:
		text = ansi.Truncate(text, p.Terminal.Width-1, "…") // A line that wraps cannot be written over.
	}
	_, _ = io.WriteString(p.Out, text) // Progress that cannot be shown must not end the wait.
}
