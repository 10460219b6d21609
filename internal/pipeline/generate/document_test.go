package generate

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

var documentCases = []struct {
	text, items string
	ignoredLine int
}{
	{"", `[null]`, 0},
	{"# a: b\n", `[null]`, 0},
	{"[]", `[]`, 0},
	{"\xef\xbb\xbf# c\n---\na: b\r\n", `[{"a":"b"}]`, 0},
	{"\xff\xfea\x00:\x00 \x00b\x00", `[{"a":"b"}]`, 0},
	{"\xfe\xff\x00a\x00:\x00 \x00b", `[{"a":"b"}]`, 0},
	{"{\n\t\"a\":\t\"caf\\u00e9\",\n}", `[{"a":"café"}]`, 0},
	{"a: 1\na: no\non: 0644\nday: 2024-02-29", `[{"a":false,"true":420,"day":"2024-02-29"}]`, 0},
	{"- &x {a: b}\n- {<<: *x, c: d}", `[{"a":"b"},{"a":"b","c":"d"}]`, 0},
	{"a: b\n---\n# nothing\n...\n", `[{"a":"b"}]`, 0},
	{"a: |\n  ---\n  b\n", `[{"a":"---\nb\n"}]`, 0},
	{"%YAML 1.1\n---\na: &x b\nc: *x\n---\n\"unclosed", `[{"a":"b","c":"b"}]`, 6},
	{"---\n--- {a: b}", `[null]`, 2},
}

func itemsOf(doc *document) []map[string]any {
	items := []map[string]any{}
	for _, item := range doc.items {
		items = append(items, item.params)
	}
	return items
}

func TestDocumentsAreReadAsYAML11(t *testing.T) {
	for _, tc := range documentCases {
		doc, err := parseDocument([]byte(tc.text), DefaultMaxFileBytes)
		require.NoError(t, err, tc.text)
		encoded, err := json.Marshal(itemsOf(doc))
		require.NoError(t, err)
		assert.JSONEq(t, tc.items, string(encoded), tc.text)
		assert.Equal(t, tc.ignoredLine, doc.ignoredLine, tc.text)
	}
}

func aliasBomb(leaf string, levels int) string {
	text := "l0: &l0 " + leaf + "\n"
	for level := 1; level <= levels; level++ {
		text += fmt.Sprintf("l%d: &l%d [%s]\n", level, level, strings.Repeat(fmt.Sprintf("*l%d,", level-1), 10))
	}
	return text
}

func TestBadDocuments(t *testing.T) {
	for name, tc := range map[string]struct {
		text     string
		reason   appsetstatus.Reason
		mentions string
	}{
		"billion laughs":   {aliasBomb("lol", 30), appsetstatus.ReasonLimitExceeded, "--max-git-file-bytes"},
		"few long aliases": {aliasBomb(strings.Repeat("x", 200<<10), 2), appsetstatus.ReasonLimitExceeded, "--max-git-file-bytes"},
		"many short ones":  {aliasBomb("x", 5), appsetstatus.ReasonLimitExceeded, "aliasing"},
		"a cycle":          {"a: &a [1.0, *a]", appsetstatus.ReasonInvalidParameters, "contains itself"},
		"a template":       {"a: {{ b }}", appsetstatus.ReasonInvalidParameters, "quote values"},
		"a scalar item":    {"[{}, 1]", appsetstatus.ReasonInvalidParameters, "item [1] of the list is a number"},
		"infinity":         {"a: .inf", appsetstatus.ReasonInvalidParameters, "Inf"},
	} {
		t.Run(name, func(t *testing.T) {
			row := onlyRow(t, generate(t, newGenerator(files{"f.yaml": tc.text}), goTemplate, "["+allFiles+"]"))
			assertFailure(t, row, tc.reason, tc.mentions)
			assert.ErrorContains(t, row.Err, "f.yaml: ")
		})
	}
}

func TestFileWarningsGoToTheirRows(t *testing.T) {
	rows := generate(t, newGenerator(files{
		"a": "- {plain: 12, quoted: '1.20', half: 0.5}\n- chart: {version: 1.20}\n  modes: [0644]\n",
		"b": "a: b\n---\nc: d",
	}), legacy, "["+allFiles+"]").Rows
	require.Len(t, rows, 3)
	assert.Empty(t, rows[0].Warnings)
	assert.Equal(t, []Warning{
		{Place: fieldpath.Place{File: "a", Line: 2}, Message: `a: line 2: "chart.version" is the number 1.20, which renders as 1.2; quote it to keep its spelling`, Number: Number{"chart.version", "1.20", "1.2"}},
		{Place: fieldpath.Place{File: "a", Line: 3}, Message: `a: line 3: "modes[0]" is the number 0644, which renders as 420; quote it to keep its spelling`, Number: Number{"modes[0]", "0644", "420"}},
	}, rows[1].Warnings)
	assert.Equal(t, []Warning{{Place: fieldpath.Place{File: "b", Line: 3}, Message: "b: line 3: further YAML documents are ignored; only the first is read"}}, rows[2].Warnings)
}

// FuzzParameterFile checks that the guards around the YAML library change no value that it reads.
func FuzzParameterFile(f *testing.F) {
	for _, tc := range documentCases {
		f.Add([]byte(tc.text))
	}
	f.Add([]byte(aliasBomb("1.0", 9)))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, err := parseDocument(data, 1<<16)
		if err != nil {
			require.True(t, hasReason(err, appsetstatus.ReasonInvalidParameters) || hasReason(err, appsetstatus.ReasonLimitExceeded))
			require.NotContains(t, err.Error(), "\n")
			return
		}
		var value any
		var want document
		if yaml.Unmarshal(data, &value) == nil && want.setItems(value) == nil {
			require.Len(t, doc.items, len(want.items))
			if strings.Count(string(data), ":") <= 1 { // Of two keys that become one string, the library keeps either.
				require.Equal(t, itemsOf(&want), itemsOf(doc))
			}
		}
	})
}
