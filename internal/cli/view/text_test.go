package view

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

func TestText(t *testing.T) {
	for raw, want := range map[string]string{
		"plain, 日本語 and é":   "plain, 日本語 and é",
		"\x1b]0;title\a":     `\x1b]0;title\a`,
		"a\r\nb\tc":          `a\r\nb\tc`,
		"\u009b2J \u202eabc": `\u009b2J \u202eabc`,
		"caf\xe9":            `caf\xe9`,
	} {
		assert.Equal(t, want, Text(raw))
	}
}

func FuzzWrappedTextIsSafeAndWhole(f *testing.F) {
	f.Add("one two-part \x1b[31m 日本語日本語日本語日本語日本語 " + strings.Repeat("x", 50))
	f.Fuzz(func(t *testing.T, raw string) {
		terminal := Terminal{Width: 24}
		var whole strings.Builder
		for _, line := range terminal.wrap(span{text: raw}, 0) {
			painted := terminal.paint(line)
			require.True(t, utf8.ValidString(painted) && !strings.ContainsFunc(painted, unsafeRune), painted)
			whole.WriteString(painted)
		}
		assert.Equal(t, strings.ReplaceAll(Text(raw), " ", ""), strings.ReplaceAll(whole.String(), " ", ""))
	})
}

func TestJSONEscapesWhatATerminalWouldObey(t *testing.T) {
	const raw = "\x7f\u009b\u202e é"
	encoded, err := JSON(raw)
	require.NoError(t, err)
	assert.Equal(t, `"\u007f\u009b\u202e é"`+"\n", encoded)
	var decoded string
	require.NoError(t, json.Unmarshal([]byte(encoded), &decoded))
	assert.Equal(t, raw, decoded)
}

func TestColumnsAlignByCellsAndNotByColour(t *testing.T) {
	render := func(terminal Terminal) string {
		rows := table{columns: []column{{header: "A"}, {header: "B"}}}
		rows.add(span{"日本語", bad}, span{text: "x"})
		rows.add(span{text: "abc"}, span{"y", good})
		return rows.render(terminal)
	}
	assert.Equal(t, "A       B\n日本語  x\nabc     y\n", render(Terminal{}))
	coloured := render(Terminal{Color: true})
	assert.Contains(t, coloured, "\x1b[31m日本語\x1b[m")
	assert.Equal(t, render(Terminal{}), ansi.Strip(coloured))
}

func TestWhatATerminalMayDo(t *testing.T) {
	for name, test := range map[string]struct {
		variables map[string]string
		want      Terminal
	}{
		"everything": {nil, Terminal{Width: 80, Color: true, Live: true}},
		"NO_COLOR":   {map[string]string{"NO_COLOR": "1"}, Terminal{Width: 80, Live: true}},
		"dumb":       {map[string]string{"TERM": "dumb"}, Terminal{Width: 80}},
		"COLUMNS":    {map[string]string{"COLUMNS": "40"}, Terminal{Width: 40, Color: true, Live: true}},
	} {
		detected := Terminal{Width: 80, Color: true, Live: true}
		assert.Equal(t, test.want, detected.limitedBy(func(key string) string { return test.variables[key] }), name)
	}
}

func TestLiveProgressStaysOnOneLine(t *testing.T) {
	var out strings.Builder
	progress := Progress{Out: &out, Terminal: Terminal{Width: 20, Live: true}}
	for _, message := range []string{"one", "one", "a much longer one"} {
		progress.Error(errors.New(message))
	}
	progress.Clear()
	assert.Equal(t, "trying again: one\r\x1b[Ktrying again: a mu…\r\x1b[K", out.String())
}

func TestMarkdownFitsInAComment(t *testing.T) {
	set := check.Set{Name: "shop"}
	for i := range 2000 {
		set.Changes = append(set.Changes, check.Change{Name: "app", Action: check.ActionUpdate, Diff: "+```" + strings.Repeat("x", i) + "\n"})
	}
	report := CheckMarkdown(&check.Result{Base: "main", Sets: []check.Set{set}})
	assert.Less(t, len(report), 65536)
	assert.Contains(t, report, "2000 to update")
	assert.Contains(t, report, "\n````\n\n**The report is cut here")
}
