package generate

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// unsigned has commits that the project "strict" accepts only from the repository "signed".
type unsigned struct{ tree files }

func (u unsigned) Open(_ context.Context, request git.Request) (git.Tree, error) {
	if request.SignedFor == "strict" && request.URL != "signed" {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonUnauthorized, "not signed")
	}
	return u.tree, nil
}

func TestEachRowsProjectChecksTheSignature(t *testing.T) {
	const (
		templated = goTemplate + `template: {spec: {project: "{{.project}}"}}` + "\n"
		all       = `{git: {repoURL: r, files: [{path: "*"}]}}`
	)
	g := &Generator{Git: unsigned{files{"a": "{id: a, project: open}", "b": "{id: b, project: strict}"}}}
	for name, test := range map[string]struct {
		fields, generator string
		want              []string
	}{
		"Go":     {templated, all, []string{"git.files[a]", "git.files[b] Unauthorized"}},
		"legacy": {`template: {spec: {project: "{{project}}"}}` + "\n", all, []string{"git.files[a]", "git.files[b] Unauthorized"}},
		"a generator's template": {
			"template: {spec: {project: open}}\n", `{git: {repoURL: r, files: [{path: a}], template: {spec: {project: strict}}}}`,
			[]string{"git.files[a] Unauthorized"},
		},
		"a repository for each row": {
			templated, matrixOf(`{list: {elements: [{url: signed}, {url: other}]}}`, `{git: {repoURL: "{{.url}}", files: [{path: b}]}}`),
			[]string{"matrix.list.elements[0] + git.files[b]", "matrix.list.elements[1] + git.files[b] Unauthorized"},
		},
		"an override": {
			templated, `{merge: {mergeKeys: [id], generators: [{list: {elements: [{id: b}, {id: c, project: strict}]}}, ` + all + `]}}`,
			[]string{"merge.list.elements[0] Unauthorized", "merge.list.elements[1]"},
		},
	} {
		request := requestFor(t, test.fields, "["+test.generator+"]")
		request.Pairs = true
		assert.Equal(t, test.want, outline(g.Generate(t.Context(), request)), name)
	}
}
