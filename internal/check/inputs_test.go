package check_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

var shop = appSet("shop", listOf("{name: cart, dir: café}, {name: ledger}"))

func TestFilesAsUsersSaveThem(t *testing.T) {
	encoded, err := yaml.YAMLToJSON([]byte(shop))
	require.NoError(t, err)
	asJSON := string(encoded)
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(shop, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	const other = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"
	inDirectory(t, files{"clean.yaml": shop})
	clean := runOffline(t, check.Options{Complete: true}).Sets[0].Applications
	require.Len(t, clean, 2)

	for name, test := range map[string]struct {
		content string
		line    int
	}{
		"byte-order mark":       {"\uFEFF" + shop, 7},
		"CRLF":                  {strings.ReplaceAll(other+"---\n"+shop, "\n", "\r\n"), 11},
		"UTF-16 little-endian":  {utf16(unicode.LittleEndian), 7},
		"UTF-16 big-endian":     {utf16(unicode.BigEndian), 7},
		"other kinds":           {other + "---\n" + shop + "---\n" + other, 11},
		"joined with cat":       {"\uFEFF" + other + "\uFEFF---\n" + shop, 11},
		"helm template":         {"Pulled: example\n---\n# Source: c/templates/none.yaml\n---\n# Source: c/templates/set.yaml\n" + shop, 12},
		"directive and markers": {"%YAML 1.1\n--- # the shop\n" + shop + "...\n", 9},
		"List":                  {"apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(shop, "\n", "\n  "), 10},
		"exported with status":  {shop + "status: {conditions: 7}\n", 7},
		"JSON":                  {asJSON, 1},
		"JSON with tabs":        {strings.Replace(asJSON, `"spec"`, "\n\t\"spec\"", 1), 2},
		"JSON array":            {"[\n" + asJSON + "]", 2},
		"JSON stream":           {"{\"kind\": \"Service\"}\n" + asJSON, 2},
	} {
		t.Run(name, func(t *testing.T) {
			result := runOffline(t, check.Options{Stdin: strings.NewReader(test.content), Complete: true}, "-")
			assert.Empty(t, findings(result))
			require.Len(t, result.Sets, 1)
			require.Len(t, result.Sets[0].Applications, len(clean))
			for i, app := range result.Sets[0].Applications {
				assert.Equal(t, clean[i].Entry, app.Entry)
				assert.JSONEq(t, string(clean[i].Manifest), string(app.Manifest))
				assert.Equal(t, check.Location{File: "<stdin>", Line: test.line}, app.Location)
			}
		})
	}
}

func TestMistakesAreFoundWithTheirLine(t *testing.T) {
	for name, test := range map[string]struct{ old, new, want string }{
		"tab":                {"  template:", "\ttemplate:", "9: error: this line is indented with a tab"},
		"duplicate key":      {"  template:", "  goTemplate: false\n  template:", `9: error: duplicate key "goTemplate", first given on line 6`},
		"misspelt field":     {"goTemplateOptions", "goTemplateOption", `7: error: spec.goTemplateOption: unknown field (did you mean "goTemplateOptions"?)`},
		"wrong case":         {"repoURL", "repoUrl", `13: error: spec.template.spec.source.repoUrl: unknown field (did you mean "repoURL"?)`},
		"misplaced field":    {"      destination:", "      syncPolicy: {prune: true}\n      destination:", "14: error: spec.template.spec.syncPolicy.prune: unknown field here; it belongs in spec.template.spec.syncPolicy.automated"},
		"a field of the set": {"      destination:", "      syncPolicy: {applicationsSync: sync}\n      destination:", "14: error: spec.template.spec.syncPolicy.applicationsSync: unknown field here; it belongs in spec.syncPolicy"},
		"missing field":      {"      destination:", "      #", "11: error: spec.template.spec.destination: this required field is missing"},
		"number for text":    {"namespace: apps", "namespace: 1.10", "14: error: spec.template.spec.destination.namespace: found a number where a string belongs; put it in quotes"},
		"no for text":        {"namespace: apps", "namespace: no", "14: error: spec.template.spec.destination.namespace: found a boolean where a string belongs"},
		"unquoted tag":       {`"{{.name}}"`, "{{.name}}", "10: error: this reads as a map inside a key: put a value that starts with {{ in quotes"},
		"bad indentation":    {"    spec:", "   spec:", "11: error: not valid YAML: did not find expected key"},
		"no-break space":     {"kind: A", "kind:\u00a0A", "3: error: this line has a no-break space"},
		"another kind":       {"kind: ApplicationSet", "kind: AppSet", `3: error: kind: unknown kind "AppSet"`},
		"Latin-1":            {"café", "caf\xe9", "8: error: this is neither UTF-8 nor UTF-16"},
		"misspelt kind":      {"kind: ApplicationSet", "kind: Applicationset", `3: error: kind: unknown kind "Applicationset"`},
		"wrong version":      {"v1alpha1", "v1", `2: error: apiVersion: "argoproj.io/v1" is not argoproj.io/v1alpha1`},
		"illegal set name":   {"name: shop", "name: Shop", `4: error: metadata.name: Invalid value: "Shop"`},
		"bad ignore rule":    {"  template:", "  ignoreApplicationDifferences: [{jqPathExpressions: ['.[']}]\n  template:", "9: warning: "},
		"bad annotation": {
			"name: shop", "name: shop, annotations: {appsetstatus.io/ready-when: soon}",
			`4: error: metadata.annotations["appsetstatus.io/ready-when"]: "soon" is not synced`,
		},
		"misspelt annotation": {
			"name: shop", `name: shop, annotations: {appsetstatus.io/sync-wave: "true"}`,
			`4: warning: metadata.annotations["appsetstatus.io/sync-wave"]: this annotation has no effect (did you mean "appsetstatus.io/sync-waves"?)`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, files{"set.yaml": "---\n" + strings.Replace(shop, test.old, test.new, 1)})
			found := findings(runOffline(t, check.Options{Complete: true}, "set.yaml"))
			require.NotEmpty(t, found)
			assert.Contains(t, strings.Join(found, "\n"), "set.yaml:"+test.want)
		})
	}
}

func TestUnknownFieldsCanBeAllowed(t *testing.T) {
	inDirectory(t, files{"set.yaml": shop + "      fromTheFuture: true\n"})
	assert.Equal(t, check.Summary{Passed: 2, Errors: 1}, runOffline(t, check.Options{Complete: true}).Summary)
	assert.Equal(t, check.Summary{Passed: 2, Warnings: 1}, runOffline(t, check.Options{Complete: true, AllowUnknownFields: true}).Summary)
}

func TestADirectoryMayHoldOtherThings(t *testing.T) {
	inDirectory(t, files{
		"sets/shop.yml":           shop + "---\nkind: ApplicationSet\n\tbroken\n",
		"values/broken.yaml":      "kind: ConfigMap\nname: {broken",
		"README.md":               shop,
		"chart/Chart.yaml":        "name: chart",
		"chart/templates/web.yml": "kind: ConfigMap\n{{- if .Values.on }}",
		"forms/cluster.yaml":      clusterSecret("$NAME"),
	})
	result := runOffline(t, check.Options{Complete: true}, ".", "sets/shop.yml")
	assert.Equal(t, map[string]string{"cart": "Valid", "ledger": "Valid"}, verdicts(result))
	assert.Equal(t, []string{
		"sets/shop.yml:16: error: this line is indented with a tab, but YAML allows only spaces",
	}, findings(result))
	assert.Contains(t, result.Assumptions, "the cluster Secrets among the inputs (0) are all that there are")
}

func TestFindingNoSetIsNoPass(t *testing.T) {
	inDirectory(t, files{"empty.yaml": "", "project.yaml": project("shop")})
	for _, path := range []string{".", "empty.yaml", "project.yaml", "-"} {
		_, err := check.Run(t.Context(), []string{path}, check.Options{Stdin: strings.NewReader("")})
		assert.ErrorIs(t, err, check.ErrNoSets, path)
	}
	_, err := check.Run(t.Context(), []string{"absent"}, check.Options{})
	assert.EqualError(t, err, "absent: no such file or directory")
}
