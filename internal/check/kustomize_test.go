package check_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

// patchOf has its first element on line 8.
func patchOf(name string, elements ...string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: " + name + "}\nspec:\n  generators:\n  - list:\n      elements:\n      - " +
		strings.Join(elements, "\n      - ") + "\n"
}

func overlays() files {
	return files{
		"base/kustomization.yaml":   "resources: [set.yaml]\ncommonLabels: {team: web}",
		"base/set.yaml":             appSet("s", listOf("{name: PLACEHOLDER}")),
		"north/kustomization.yaml":  "bases: [../base]\npatchesStrategicMerge: [rows.yaml]",
		"north/rows.yaml":           patchOf("s", "{name: a}", "{name: b}"),
		"south/kustomization.yaml":  "resources: [../base]\ncomponents: [../part]",
		"part/kustomization.yaml":   "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: rows.yaml, target: {kind: ApplicationSet}}]",
		"part/rows.yaml":            patchOf("any", "{name: a}"),
		"others/kustomization.yaml": "resources: [absent.yaml]",
	}
}

func TestEachOverlayIsBuiltAndItsPartsAreNoSets(t *testing.T) {
	inDirectory(t, overlays())
	result := runOffline(t, check.Options{})
	assert.Empty(t, findings(result))
	assert.Equal(t, check.Summary{Passed: 3}, result.Summary)
	require.Len(t, result.Sets, 2)
	assert.Equal(t, "north/kustomization.yaml", result.Sets[0].BuiltBy)
	assert.Equal(t, "base/set.yaml:1", result.Sets[0].Place())
	assert.Equal(t, "part/rows.yaml:8", result.Sets[1].Applications[0].Place())
	assert.NotContains(t, string(result.Sets[0].Applications[0].Manifest), "origin")

	assert.Equal(t, map[string]string{"a": "Valid"}, verdicts(runOffline(t, check.Options{}, "south")))
	assert.Contains(t, verdicts(runOffline(t, check.Options{}, "base", "south")), "PLACEHOLDER", "a base that is named is built")
}

func TestFindingsInAnOverlay(t *testing.T) {
	for name, test := range map[string]struct {
		edits files
		want  string
	}{
		"in a patch":             {files{"north/rows.yaml": patchOf("s", "{name: a}", "{name: B}")}, "north/rows.yaml:9: error: metadata.name"},
		"in the base":            {files{"base/set.yaml": appSet("s", "[]") + "  typo: 1\n"}, "base/set.yaml:14: error: spec.typo"},
		"not YAML":               {files{"north/rows.yaml": patchOf("s", "{name: a}") + "\tx"}, "north/rows.yaml:9: error: this line is indented with a tab"},
		"a missing file":         {files{"north/kustomization.yaml": "resources: [../base, absent.yaml]"}, "north/kustomization.yaml: error: this cannot be built"},
		"a misspelt field":       {files{"north/kustomization.yaml": "resuorces: [../base]"}, "north/kustomization.yaml: error: this cannot be built"},
		"what may include a set": {files{"south/kustomization.yaml": "resources: [../base"}, "south/kustomization.yaml: not checked: this cannot be built"},
		"a cycle":                {files{"base/kustomization.yaml": "resources: [set.yaml, ../north]"}, "error: this cannot be built"},
		"a patch not in use":     {files{"north/spare.yaml": patchOf("s", "{name: a}")}, "north/spare.yaml: not checked: this looks like a patch"},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, overlays())
			write(t, test.edits)
			assert.Contains(t, strings.Join(findings(runOffline(t, check.Options{})), "\n"), test.want)
		})
	}
}

func TestAnOverlayIsBuiltWithoutItsRemoteResources(t *testing.T) {
	inDirectory(t, files{
		"set.yaml": shop, "settings.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {a: b}}",
		"kustomization.yaml": "resources: [set.yaml, " + newRecorder(t).URL + "/install.yaml]\npatches: [{path: settings.yaml}]\n" +
			"configMapGenerator: [{name: argocd-rbac-cm, behavior: merge, literals: [a=b]}]",
	})
	result := runOffline(t, check.Options{})
	assert.Equal(t, check.Summary{Passed: 2}, result.Summary, findings(result))
	assert.True(t, result.HasGaps())
}

func TestEachOverlayIsComparedWithItself(t *testing.T) {
	inCheckout(t, overlays())
	write(t, files{"east/kustomization.yaml": "resources: [../base]\ncomponents: [../part]", "north/rows.yaml": patchOf("s", "{name: a}")})
	require.NoError(t, os.RemoveAll("south"))
	changes := map[string][]check.Change{}
	for _, set := range runOffline(t, check.Options{Base: "main"}).Sets {
		changes[set.BuiltBy] = set.Changes
	}
	assert.Equal(t, map[string][]check.Change{
		"east/kustomization.yaml":  {{Name: "a", Action: "create"}},
		"north/kustomization.yaml": {{Name: "b", Action: "delete"}},
		"south/kustomization.yaml": {{Name: "a", Action: "delete"}},
	}, changes)
}

func TestFoldersOfDifferentArgoCDs(t *testing.T) {
	inDirectory(t, files{"north/set.yaml": appSet("north", listOf("{name: a}")), "south/set.yaml": appSet("s", listOf("{name: a}"))})
	assert.Contains(t, findings(runOffline(t, check.Options{}))[0], "check them separately")

	fleet := func(name string) string {
		return strings.Replace(appSet(name, "[{clusters: {}}]"), `dig "project"`, `dig "none"`, 1)
	}
	write(t, files{
		"north/set.yaml": fleet("north") + project("shop") + clusterSecret("oslo"),
		"south/set.yaml": fleet("south") + project("shop") + clusterSecret("rome"),
	})
	assert.Equal(t, check.Summary{Passed: 4}, runOffline(t, check.Options{}).Summary, "each has its own cluster, and the local one")

	inDirectory(t, files{"apps/set.yaml": appSet("s", listOf("{name: a, project: own}")) + project("shop"), "bootstrap/all.yaml": project("shop") + project("own")})
	assert.Equal(t, check.Summary{Passed: 1}, runOffline(t, check.Options{Complete: true}).Summary, "a folder without sets is no Argo CD")
}

func TestASetThatAKustomizationNoLongerListsIsRemoved(t *testing.T) {
	type changes = map[string]check.Action
	const lists, omits = "resources: [set.yaml]", "resources: []"
	for name, test := range map[string]struct {
		before, after files
		want          changes
	}{
		"a file":          {files{"base/kustomization.yaml": lists}, files{"base/kustomization.yaml": omits}, changes{"a": "delete"}},
		"listed again":    {files{"base/kustomization.yaml": omits}, files{"base/kustomization.yaml": lists}, changes{"a": "create"}},
		"a base":          {files{"base/kustomization.yaml": lists, "top/kustomization.yaml": "resources: [../base]"}, files{"top/kustomization.yaml": omits}, changes{"a": "delete"}},
		"a first overlay": {files{"base/kustomization.yaml": lists}, files{"top/kustomization.yaml": "resources: [../base]"}, changes{}},
	} {
		t.Run(name, func(t *testing.T) {
			test.before["base/set.yaml"] = appSet("s", listOf("{name: a}"))
			inCheckout(t, test.before)
			write(t, test.after)
			assert.Equal(t, test.want, actions(runOffline(t, check.Options{Base: "main"})))
		})
	}
}
