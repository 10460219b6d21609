package generate

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

const allFiles = `{git: {repoURL: r, files: [{path: "*"}]}}`

func TestDirectoryPatterns(t *testing.T) {
	g := newGenerator(files{"a/b/c/f": "", "a-b/f": "", "a/.hidden/f": "", "a/old/c/f": ""})
	for patterns, want := range map[string][]string{
		`{path: "*"}, {path: "*/*"}, {path: a}`:                    {"a", "a/b", "a/old", "a-b"},
		`{path: a/old, exclude: true}, {path: a/*}, {path: a/*/c}`: {"a/b", "a/b/c", "a/old/c"},
		`{path: "**"}`:                {"a", "a-b"},
		`{path: "a/["}, {path: a/b/}`: nil,
	} {
		assert.Equal(t, want, printed(t, generate(t, g, legacy, `[{git: {repoURL: r, directories: [`+patterns+`]}}]`), "path"), patterns)
	}
	g.Options.IncludeHiddenDirectories = true
	assert.Contains(t, outline(generate(t, g, legacy, `[{git: {repoURL: r, directories: [{path: a/*}]}}]`)), "git.directories[a/.hidden]")
}

func TestPathParameters(t *testing.T) {
	g := newGenerator(files{"envs/EU_West/App.json": `{"path": "own", "ports": [{"n": 1000000}], "none": [], "nothing": null}`})
	assert.Equal(t, map[string]any{
		"path": "envs/EU_West", "path[0]": "envs", "path[1]": "EU_West", "path.basename": "EU_West", "path.basenameNormalized": "eu-west",
		"path.filename": "App.json", "path.filenameNormalized": "app.json", "ports.0.n": "1e+06", "nothing": "<nil>",
	}, onlyParams(t, generate(t, g, legacy, "["+allFiles+"]")))

	params := onlyParams(t, generate(t, g, goTemplate, `[{git: {repoURL: r, files: [{path: "*"}], pathParamPrefix: file}}]`))
	assert.Equal(t, "own", params["path"])
	assert.Equal(t, map[string]any{"path": map[string]any{
		"path": "envs/EU_West", "segments": []string{"envs", "EU_West"}, "basename": "EU_West", "basenameNormalized": "eu-west",
		"filename": "App.json", "filenameNormalized": "app.json",
	}}, params["file"])

	assert.Equal(t, map[string]any{"p.path": "envs", "p.path[0]": "envs", "p.path.basename": "envs", "p.path.basenameNormalized": "envs"},
		onlyParams(t, generate(t, g, legacy, `[{git: {repoURL: r, directories: [{path: "*"}], pathParamPrefix: p}}]`)))
}

func TestBadFileFailsAloneAndCoversItsItems(t *testing.T) {
	result := generate(t, newGenerator(files{
		"a": "name: a\nzones: [a, b\n", "b": "[{}, {}]", "b][0": "", "c": "[]", "d": "version https://git-lfs", "e": "text",
	}), goTemplate, "["+allFiles+"]")
	require.Equal(t, []string{
		"git.files[a] InvalidParameters", "git.files[b][0]", "git.files[b][1]", `git.files["b][0"]`,
		"git.files[d] InvalidParameters", "git.files[e] InvalidParameters",
	}, outline(result))
	assert.ErrorContains(t, result.Rows[0].Err, "a: line 2: ")
	assert.True(t, Covers("generators[0].git.files[b]", result.Rows[2].Origin))
	assert.False(t, Covers("generators[0].git.files[b]", result.Rows[3].Origin))
}

func TestEditedFileIsReadAnewAndUnchangedOneIsNot(t *testing.T) {
	tree := files{"a": "v: {x: old}", "b": "v: {x: kept}"}
	g := newGenerator(tree)
	before := generate(t, g, goTemplate, "["+allFiles+"]")
	tree["a"] = "v: {x: new}"
	after := generate(t, g, goTemplate, "["+allFiles+"]")
	assert.Equal(t, []string{"map[x:new]", "map[x:kept]"}, printed(t, after, "v"))
	assert.Equal(t, fmt.Sprintf("%p", before.Rows[1].Params["v"]), fmt.Sprintf("%p", after.Rows[1].Params["v"]))
}

func TestRevisionIsOpenedOnceForTheSetsProject(t *testing.T) {
	for project, want := range map[string]string{"shop": "shop", "team-{{.team}}": ""} {
		reader := &repository{}
		request := requestFor(t, `template: {spec: {project: "`+project+`"}}`+"\n", "["+allFiles+","+allFiles+"]")
		request.ReadAfter = time.Unix(7, 0)
		(&Generator{Git: reader}).Generate(t.Context(), request)
		assert.Equal(t, []git.Request{{URL: "r", Project: want, Namespace: "tenant", SkipSubmoduleFiles: true, ListedAfter: request.ReadAfter}}, reader.requests)
	}
}

func TestSourcesAreBoundedAndHoldNoCredential(t *testing.T) {
	second := `{git: {repoURL: "https://ci:hunter2@host/r.git", revision: "v{{a}}", files: [{path: a}]}}`
	sources := generate(t, newGenerator(nil), legacy, "["+matrixOf(numbered("a", 2*maxSources), second)+"]").Sources
	require.Len(t, sources, maxSources)
	assert.Equal(t, appsetstatus.Source{
		Origin: "generators[0].matrix.generators[1].git", URL: "https://host/r.git", Revision: "v0", Commit: "c0ffee",
	}, sources[0])
}
