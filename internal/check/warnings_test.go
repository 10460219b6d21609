package check_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

func TestASourcePathThatTheCheckoutLacks(t *testing.T) {
	set := appSet("s", listOf("{name: a, dir: ./app/}, {name: b, dir: .}, {name: c, dir: gone}"))
	inCheckout(t, files{"set.yaml": set, "app/web.yaml": ""})
	assert.Equal(t, []string{`set.yaml:7: warning: spec.source.path: the checkout has no directory "gone"`}, findings(runOffline(t, check.Options{})))
	write(t, files{"set.yaml": strings.Replace(set, "source: {", "source: {targetRevision: v1, ", 1)})
	assert.Empty(t, findings(runOffline(t, check.Options{})), "another revision may have it")
}

func TestWhatAProjectForbids(t *testing.T) {
	const anywhere = "{server: '*', namespace: '*'}"
	for _, test := range []struct{ repositories, destinations, cluster, want string }{
		{"'https://GIT.example.com/*'", "{name: in-cluster, namespace: 'app*'}", "in-cluster", ""},
		{"'https://git.example.com/repo'", "{server: 'https://prod.example.com', namespace: apps}", "prod", ""},
		{"'!https://other.example.com/**'", "{server: 'https://far.example.com', namespace: apps}", "unknown", ""},
		{"'https://other.example.com/*'", anywhere, "prod", "the repository"},
		{"'*', '!https://git.example.com/*'", anywhere, "prod", "the repository"},
		{"'*'", "{server: '*', namespace: 'team-*'}", "unknown", "the namespace"},
		{"'*'", "{server: 'https://far.example.com', namespace: '*'}", "prod", "the namespace"},
		{"'*'", anywhere + ", {server: '*', namespace: '!apps'}", "prod", "the namespace"},
		{"'*'", anywhere + ", {name: '!prod', namespace: '*'}", "prod", "the namespace"},
	} {
		spec := fmt.Sprintf("spec: {sourceRepos: [%s], destinations: [%s]}", test.repositories, test.destinations)
		inDirectory(t, files{
			"set.yaml":   appSet("s", listOf("{name: a, cluster: "+test.cluster+"}")),
			"given.yaml": strings.Replace(project("default"), allowAll, spec, 1) + clusterSecret("prod"),
		})
		result := runOffline(t, check.Options{})
		if test.want == "" {
			assert.Zero(t, result.Summary.Warnings, "%v: %v", test, findings(result))
			continue
		}
		require.Equal(t, 1, result.Summary.Warnings, test)
		assert.Contains(t, findings(result)[0], `the project "default" does not allow `+test.want)
	}
}

func TestPatternsThatCanNeverMatch(t *testing.T) {
	for pattern, warnings := range map[string]int{
		"apps/*": 0, "*": 0, "{{.dir}}/": 0, "./apps/*": 1, "/apps/*": 1, "apps/*/": 1, "apps//*": 1, ".": 1, "../*": 1, ".apps/*": 1,
	} {
		inDirectory(t, files{"set.yaml": appSet("s", fmt.Sprintf("[{git: {repoURL: %q, revision: main, directories: [{path: %q}]}}]", repoURL, pattern))})
		assert.Equal(t, warnings, runOffline(t, check.Options{}).Summary.Warnings, pattern)
	}
}

func TestInvisibleCharactersInAParameterFile(t *testing.T) {
	inDirectory(t, files{
		"set.yaml":    appSet("s", gitFiles("main")),
		"apps/a.yaml": "name: a\nowner:\n\tteam: web\n",
		"apps/b.yaml": "name: b\ndir:\u00a0web\nmore: 1\n",
		"apps/c.yaml": "name: c\nowner:\n\u00a0\u00a0team: web\n",
		"apps/d.yaml": "name: d\nscript: |\n  all:\n  \tmake\nnote: a\u00a0b\n",
		"app/web":     "",
	})
	assert.Equal(t, []string{
		"apps/a.yaml:3: error: apps/a.yaml: line 3: is indented with a tab, but YAML allows only spaces",
		"apps/b.yaml:2: error: apps/b.yaml: line 2: has a no-break space (U+00A0) where YAML needs a plain one",
		"apps/c.yaml:3: warning: apps/c.yaml: line 3: has a no-break space (U+00A0) where YAML needs a plain one",
	}, findings(runOffline(t, check.Options{Repositories: map[string]string{repoURL: "."}})))
}

func TestHooksAreCompiled(t *testing.T) {
	for _, test := range []struct{ annotation, want string }{
		{"~health: hooks/good.lua", ""},
		{"~health: hooks/bad.lua", "hooks.yaml:6: error: hook hooks/bad.lua:1: "},
		{"~application-health: hooks/bad.lua", "hooks.yaml:6: error: hook hooks/bad.lua:1: "},
		{"~health: hooks/absent.lua", `set.yaml:3: error: metadata.annotations["appsetstatus.io/health"]: the ConfigMap "hooks" has no key "absent.lua"`},
		{"~health: other/good.lua", "set.yaml:3: not checked: "},
	} {
		inDirectory(t, files{
			"set.yaml":   annotated(shop, test.annotation, ""),
			"hooks.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: hooks}\ndata:\n  good.lua: return {}\n  bad.lua: return {{ ) \n",
		})
		found := strings.Join(findings(runOffline(t, check.Options{})), "\n")
		assert.Contains(t, found, test.want)
		assert.Equal(t, test.want == "", found == "", found)
	}
}
