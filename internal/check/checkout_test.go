package check_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

func TestWhichRevisionsReadTheWorkingTree(t *testing.T) {
	inCheckout(t, files{"apps/a.yaml": "name: committed"})
	git(t, "tag v1", "branch stable", "checkout -b feature", "commit --allow-empty -m second")
	write(t, files{"apps/a.yaml": "name: edited"})
	for revision, want := range map[string]string{
		"HEAD": "edited", "main": "edited", "feature": "edited", "v1": "committed", "stable": "committed", "elsewhere": "generators[0].git",
	} {
		result := runOffline(t, check.Options{Stdin: strings.NewReader(appSet("s", gitFiles(revision)))}, "-")
		assert.Equal(t, []string{want}, slices.Collect(maps.Keys(verdicts(result))), revision)
	}

	mapped := check.Options{Stdin: strings.NewReader(appSet("s", gitFiles("elsewhere"))), Repositories: map[string]string{repoURL: "."}}
	assert.Equal(t, map[string]string{"generators[0].git": "SourceUnavailable"}, verdicts(runOffline(t, mapped, "-")))
}

func actions(result *check.Result) map[string]check.Action {
	byName := map[string]check.Action{}
	for _, set := range result.Sets {
		for _, change := range set.Changes {
			byName[change.Name] = change.Action
		}
	}
	return byName
}

func TestChangesSinceTheBase(t *testing.T) {
	type changes = map[string]check.Action
	before := appSet("s", listOf("{name: a}, {name: b}, {name: c}"))
	after := appSet("s", listOf("{name: a}, {name: b, dir: new}, {name: d}"))
	for name, test := range map[string]struct {
		before, after string
		want          changes
	}{
		"none":                   {before, "# a comment\n" + before, changes{}},
		"of each kind":           {before, after, changes{"b": "update", "c": "delete", "d": "create"}},
		"a policy keeps":         {before, after + "  syncPolicy: {applicationsSync: create-only}\n", changes{"b": "keep", "c": "keep", "d": "create"}},
		"ignored fields stay":    {before, after + "  ignoreApplicationDifferences: [{jsonPointers: [/spec/source/path]}]\n", changes{"c": "delete", "d": "create"}},
		"a failure holds":        {before, appSet("s", listOf("{name: a}, {name: b}, {nmae: c}")), changes{"c": "keep"}},
		"a bad rename holds":     {before, appSet("s", listOf("{name: a}, {name: b}, {name: C}")), changes{"c": "keep"}},
		"the guard holds":        {before, strings.Replace(after, "name: s", `name: s, annotations: {appsetstatus.io/max-deletions: "0"}`, 1), changes{"b": "update", "c": "keep", "d": "create"}},
		"a set is removed":       {before + "---\n" + appSet("old", listOf("{name: z}")), before, changes{"z": "delete"}},
		"a broken file":          {before, before + "\t", changes{}},
		"an unchecked generator": {appSet("s", "[{clusters: {}}, {list: {elements: [{name: a}]}}]"), appSet("s", "[{clusters: {}}]"), changes{"a": "delete"}},
		"clusters get unknown":   {appSet("s", "[{clusters: {}}]") + clusterSecret("prod"), appSet("s", "[{clusters: {}}]"), changes{}},
	} {
		t.Run(name, func(t *testing.T) {
			inCheckout(t, files{"sets/set.yaml": test.before})
			write(t, files{"sets/set.yaml": test.after})
			assert.Equal(t, test.want, actions(runOffline(t, check.Options{Base: "main"}, "sets")))
		})
	}
}

func TestTheBaseHasItsOwnGitFiles(t *testing.T) {
	inCheckout(t, files{"sets/set.yaml": appSet("s", gitFiles("HEAD")), "apps/a.yaml": "name: a", "apps/b.yaml": "name: b"})
	require.NoError(t, os.Remove("apps/b.yaml"))
	write(t, files{"apps/a.yaml": "{name: a, dir: new}", "apps/c.yaml": "name: c"})
	t.Chdir("sets")
	result := runOffline(t, check.Options{Base: "HEAD"}, "set.yaml")
	assert.Equal(t, map[string]check.Action{"a": "update", "b": "delete", "c": "create"}, actions(result))
	assert.Contains(t, result.Sets[0].Changes[1].Diff, "-    path: app\n+    path: new\n")
	assert.Equal(t, "../apps/a.yaml:1", result.Sets[0].Applications[0].Place())
}

func TestRemovingTheLastSetIsShownAndIsNoPass(t *testing.T) {
	inCheckout(t, files{"set.yaml": appSet("s", listOf("{name: a}"))})
	require.NoError(t, os.Remove("set.yaml"))
	result := runOffline(t, check.Options{Base: "main"}, "set.yaml")
	assert.Equal(t, map[string]check.Action{"a": "delete"}, actions(result))
	assert.Equal(t, 1, result.Summary.Errors)
}

func TestABaseThatCannotBeRead(t *testing.T) {
	run := func(path, base string) error {
		_, err := check.Run(t.Context(), []string{path}, check.Options{Base: base, Offline: true})
		return err
	}
	inDirectory(t, files{"set.yaml": shop})
	assert.ErrorContains(t, run(".", "main"), "not in a Git checkout")
	inCheckout(t, files{"set.yaml": shop})
	assert.ErrorContains(t, run(".", "origin/main"), "fetch it first")
	assert.ErrorContains(t, run("typo.yaml", "main"), "neither now nor at the base")
}

func TestWhatWasNotComparedIsNamed(t *testing.T) {
	plain := appSet("s", listOf("{name: a}"))
	for name, test := range map[string]struct{ before, after, want string }{
		"a generator that was not checked": {appSet("s", "[{clusters: {}}]"), appSet("s", "[{clusters: {flatList: false}}]"), "generators[0].clusters"},
		"one that is gone":                 {appSet("s", "[{clusters: {}}]"), appSet("s", listOf("")), "generators[0].clusters"},
		"a row that failed at the base":    {appSet("s", listOf("{name: a}, {nmae: b}")), plain, "generators[0].list.elements[1]"},
		"a malformed set":                  {plain, plain + "  templatePatch: 7\n", "spec"},
		"a file that does not parse":       {plain, plain + "\tx", "set.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			inCheckout(t, files{"set.yaml": test.before})
			write(t, files{"set.yaml": test.after})
			result := runOffline(t, check.Options{Base: "main"})
			notCompared := result.NotCompared
			for _, set := range result.Sets {
				notCompared = append(notCompared, set.NotCompared...)
			}
			assert.Equal(t, []string{test.want}, notCompared)
			assert.True(t, result.HasGaps())
		})
	}
	inCheckout(t, nil)
	assert.Equal(t, []string{"spec"}, runOffline(t, check.Options{Base: "main", Stdin: strings.NewReader(plain)}, "-").Sets[0].NotCompared)
}

func TestTheBaseInEachKindOfClone(t *testing.T) {
	inCheckout(t, files{
		"sets/files.yaml": appSet("files", gitFiles("main")), "apps/a.yaml": "name: a", "apps/b.yaml": "name: b",
		"old/set.yaml": appSet("old", listOf("{name: c}")), "old/kept.yaml": appSet("kept", listOf("")),
	})
	git(t, "config uploadpack.allowFilter true", "rm -q apps/b.yaml old/set.yaml", "commit -m second", "gc -q")
	origin, err := os.Getwd()
	require.NoError(t, err)
	for clone, test := range map[string]struct{ afterwards, refusal string }{
		"clone --depth=2 URL .":           {},
		"clone --shared DIR .":            {},
		"clone --reference DIR URL .":     {},
		"-C DIR worktree add -d HERE":     {},
		"clone --filter=blob:none URL ./": {afterwards: "diff --shortstat HEAD^"},
		"clone --filter=blob:none URL .":  {refusal: "partial clone"},
		"clone --filter=tree:0 URL .":     {refusal: "the base cannot be read"},
		"clone --depth=1 URL .":           {refusal: "fetch it first"},
	} {
		t.Run(clone, func(t *testing.T) {
			here := t.TempDir()
			t.Chdir(here)
			git(t, strings.NewReplacer("URL", "file://"+origin, "DIR", origin, "HERE", here).Replace(clone))
			if test.afterwards != "" {
				git(t, test.afterwards)
			}
			for path, deleted := range map[string]string{"sets": "b", "old": "c"} {
				result, err := check.Run(t.Context(), []string{path}, check.Options{Base: "HEAD^", Offline: true, Repositories: map[string]string{repoURL: "."}})
				if test.refusal != "" {
					assert.ErrorContains(t, err, test.refusal, path)
					continue
				}
				require.NoError(t, err)
				assert.Equal(t, map[string]check.Action{deleted: "delete"}, actions(result))
				assert.True(t, result.Deletes())
			}
		})
	}
}

func TestASparseCheckoutRemovesNoSet(t *testing.T) {
	inCheckout(t, files{"a/set.yaml": appSet("a", listOf("{name: a}")), "b/set.yaml": appSet("b", listOf("{name: b}"))})
	git(t, "sparse-checkout set a")
	_, err := check.Run(t.Context(), []string{"."}, check.Options{Base: "main", Offline: true})
	assert.ErrorContains(t, err, "sparse")
}

func TestARefWinsOverAHashPrefix(t *testing.T) {
	inCheckout(t, files{"set.yaml": appSet("s", listOf("{name: a}, {name: b}"))})
	write(t, files{"set.yaml": appSet("s", listOf("{name: a}"))})
	git(t, "commit -am second")
	prefix := gittest.Run(t, ".", "rev-parse", "--short=7", "HEAD")
	git(t, "tag "+prefix+" HEAD^")
	assert.Equal(t, map[string]check.Action{"b": "delete"}, actions(runOffline(t, check.Options{Base: prefix})))
}

func TestLinksWithinTheCheckoutChangeNothing(t *testing.T) {
	inCheckout(t, files{"shared/set.yaml": shop, "sets/README": ""})
	require.NoError(t, os.Symlink("../shared", "sets/directory"))
	require.NoError(t, os.Symlink("../shared/set.yaml", "sets/file.yaml"))
	git(t, "add .", "commit -m links")
	result := runOffline(t, check.Options{Base: "main"}, "sets")
	assert.Len(t, result.Sets, 1)
	assert.Empty(t, actions(result))
}
