package check_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

func TestFindingsPointAtWhatToFix(t *testing.T) {
	for name, test := range map[string]struct {
		set       string
		others    files
		at, field string
	}{
		"one element of several": {
			set: appSet("s", "\n  - list:\n      elements:\n      - {name: a}\n      - {nmae: b}"), at: "set.yaml:11", field: "set.yaml:13",
		},
		"the template, when every row fails alike": {
			set: strings.Replace(appSet("s", listOf("{name: a}, {name: b}")), "namespace: apps", `namespace: "{{.team}}"`, 1), at: "set.yaml:13",
		},
		"a generator's own template": {
			set: appSet("s", "\n  - list:\n      elements: [{name: a}, {name: b}]\n      template:\n        metadata: {}\n"+
				"        spec: {project: '{{.team}}', destination: {}}"), at: "set.yaml:12",
		},
		"the patch": {
			set: appSet("s", listOf("{name: a}, {name: b}")) + "  templatePatch: '{{.team}}'\n", at: "set.yaml:14",
		},
		"an element in a matrix": {
			set: appSet("s", "\n  - matrix:\n      generators:\n      - list:\n          elements:\n          - {name: a}\n          - {name: B}\n"+
				"      - list: {elements: [{env: prod}]}"), at: "set.yaml:13", field: "set.yaml:16",
		},
		"an element of the second child": {
			set: appSet("s", "\n  - matrix:\n      generators:\n      - clusters: {}\n      - list:\n          elements:\n          - {project: ghost}"),
			at:  "set.yaml:13", field: "set.yaml:17",
		},
		"a warning about a generator": {set: appSet("s", "\n  - list: {elements: [{name: a}]}\n  - list: {}"), at: "set.yaml:9"},
		"a warning about a field": {
			set: strings.Replace(appSet("s", listOf("{name: a}, {name: b}")), "namespace: apps", `namespace: "<no value>"`, 1), at: "set.yaml:13",
		},
		"a duplicate name": {set: appSet("s", "\n  - list:\n      elements:\n      - {name: a}\n      - {name: a}"), at: "set.yaml:10", field: "set.yaml:13"},
		"a Git file whose name starts like a field": {
			set: strings.Replace(appSet("s", gitFiles("main")), "apps/*", "specs/*", 1), others: files{"specs/a.yaml": "name: a\nteam: web\n\tdir: x\n"}, at: "specs/a.yaml:3",
		},
		"a generator": {set: appSet("s", "\n  - list: {elements: [{name: a}]}\n  - matrix: {generators: []}"), at: "set.yaml:9"},
		"a line of a Git file": {
			set: appSet("s", gitFiles("main")), others: files{"apps/a.yaml": "name: a\nteam: web\n\tdir: x\n"}, at: "apps/a.yaml:3",
		},
		"an item of a Git file": {
			set: appSet("s", gitFiles("main")), others: files{"apps/a [1].yaml": "# teams\n- name: a\n- name: B\n"}, at: "apps/a [1].yaml:3", field: "set.yaml:9",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, files{"set.yaml": test.set, "app/web": ""})
			write(t, test.others)
			result := runOffline(t, check.Options{Complete: true, Repositories: map[string]string{repoURL: "."}}, "set.yaml")
			require.Len(t, result.Sets[0].Findings, 1, findings(result))
			assert.Equal(t, test.at, result.Sets[0].Findings[0].Place())
			assert.Equal(t, test.field, result.Sets[0].Findings[0].Field.Place())
		})
	}
}
