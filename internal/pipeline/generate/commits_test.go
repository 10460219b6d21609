package generate

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

type twoPullRequests struct{ scm.Service }

func (twoPullRequests) PullRequests(context.Context, scm.Request, json.RawMessage) ([]scm.Item, error) {
	return []scm.Item{{Key: "1", Params: map[string]any{"head_sha": "aaa"}}, {Key: "2", Params: map[string]any{"head_sha": "bbb"}}}, nil
}

func TestCommitsCoverWhatCameFromThem(t *testing.T) {
	const repos = "{list: {elements: [{repo: a}, {repo: b}, {repo: a, again: x}]}}"
	read := func(url, path string) string {
		return "{git: {repoURL: 'https://user:secret@host/" + url + "', files: [{path: " + path + "}]}}"
	}
	for name, test := range map[string]struct {
		generator string
		want      []string
	}{
		"a git generator":       {read("a", "'*.yaml'"), []string{"c0ffee https://host/a: git"}},
		"one without rows":      {read("a", "none"), []string{"c0ffee https://host/a: git"}},
		"one that reads none":   {"{git: {repoURL: a, revision: gone, files: [{path: x}]}}", nil},
		"a merge that it fails": {"{merge: {mergeKeys: [repo, again], generators: [" + repos + ", " + read("a", "bad.yaml") + "]}}", []string{"c0ffee https://host/a: merge"}},
		"a repository for each row": {matrixOf(repos, read("{{repo}}", "bad.yaml")), []string{
			"c0ffee https://host/a: matrix.list.elements[0] + git.files[bad.yaml], matrix.list.elements[2] + git.files[bad.yaml]",
			"c0ffee https://host/b: matrix.list.elements[1] + git.files[bad.yaml]",
		}},
		"pull requests": {matrixOf("{list: {elements: [{repo: a}]}}", "{pullRequest: {gitea: {repo: '{{repo}}'}}}"), []string{
			`aaa {"gitea":{"repo":"a"}}: matrix.list.elements[0] + pullRequest[1]`,
			`bbb {"gitea":{"repo":"a"}}: matrix.list.elements[0] + pullRequest[2]`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGenerator(files{"good.yaml": "a: 1", "bad.yaml": "a: ["})
			g.SCM = twoPullRequests{}
			request := requestFor(t, "", "["+test.generator+"]")
			assert.Empty(t, g.Generate(t.Context(), request).Commits, "the set has not asked")

			request.Set.Annotations = map[string]string{appsetstatus.AnnotationCommitStatus: "true"}
			var got []string
			for _, commit := range g.Generate(t.Context(), request).Commits {
				scopes := strings.ReplaceAll(strings.Join(commit.Scopes, ", "), "generators[0].", "")
				got = append(got, commit.SHA+" "+commit.RepoURL+commit.Generator+": "+scopes)
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestAFileThatDoesNotParseKeepsItsPath(t *testing.T) {
	g := newGenerator(files{"teams/books/ledger.yaml": "a: ["})
	row := onlyRow(t, generate(t, g, "", "["+matrixOf("{list: {elements: [{env: prod}]}}", "{git: {repoURL: a, files: [{path: '*.yaml'}]}}")+"]"))
	assert.Error(t, row.Err)
	assert.Subset(t, row.Params, map[string]any{"env": "prod", "path.basename": "books"})
}
