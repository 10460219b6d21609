package check_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

func TestSettingsThatDoNothing(t *testing.T) {
	plain := appSet("shop", listOf("{name: a}"))
	annotated := func(annotations string) string {
		return strings.Replace(plain, "{name: shop}", "{name: shop, annotations: {"+annotations+"}}", 1)
	}
	const steps = "rollingSync: {steps: [{matchExpressions: [{key: a, operator: NotIn, values: [b]}]}]}"
	for want, set := range map[string]string{
		`:14: warning: spec.strategy.rollingSync: no effect`:           plain + "  strategy: {" + steps + "}",
		`"Reversed" is neither AllAtOnce nor Reverse`:                  plain + "  strategy: {type: RollingSync, deletionOrder: Reversed, " + steps + "}",
		`deletionOrder: no effect, since the set has no RollingSync`:   plain + "  strategy: {deletionOrder: Reverse}",
		`:3: warning: appsetstatus.io/lanes: no effect, since the set`: annotated("appsetstatus.io/lanes: cluster"),
		`no Application has the label "zone"`:                          annotated(`appsetstatus.io/lanes: "label:zone", appsetstatus.io/sync-waves: "true"`),
		`commit-status"]: it must be`:                                  annotated("appsetstatus.io/commit-status: hub"),
		`(did you mean "appsetstatus.io/paused"?)`:                     annotated("appsetstatus/paused: incident, app.example.com/paused: own"),
		`(did you mean "appsetstatus.io/prune"?)`:                      annotated("appset-status.io/prune: eager"),
		`not checked: metadata.annotations["appsetstatus.io/depends`:   annotated("appsetstatus.io/depends-on: absent"),
		`:9: warning: the template's label appsetstatus.io/approval`:   strings.Replace(plain, `.name}}"}`, `.name}}", labels: {appsetstatus.io/approval: required}}`, 1),
		`selects none of the cluster Secrets`:                          appSet("shop", "[{clusters: {selector: {matchLabels: {a: b}}}}]") + clusterSecret("sample"),
	} {
		t.Run(want, func(t *testing.T) {
			inDirectory(t, files{"set.yaml": set})
			found := findings(runOffline(t, check.Options{}))
			require.Len(t, found, 1)
			assert.Contains(t, found[0], want)
		})
	}
}

func TestWhatIsKnownWithoutRows(t *testing.T) {
	set := appSet("shop", `[{oci: {repoURL: "oci://registry.example.com/a", revision: v1, files: [{path: a}]}}]`)
	inCheckout(t, files{"set.yaml": strings.Replace(set, `{{dig "dir" "app" .}}`, "absent", 1)})
	found := strings.Join(findings(runOffline(t, check.Options{})), "\n")
	assert.Contains(t, found, `set.yaml:12: warning: spec.template.spec.source.path: the checkout has no directory "absent"`)
	assert.Contains(t, found, "set.yaml:7: warning: spec.generators[0].oci: the CRD of Argo CD 3.5")
	assert.NotContains(t, strings.Join(findings(runOffline(t, check.Options{AllowUnknownFields: true})), "\n"), "CRD")
}

func TestFoldersThatAreAlternatives(t *testing.T) {
	a, b := appSet("a", listOf("{name: a}")), appSet("b", listOf("{name: b}"))
	inDirectory(t, files{"one/a.yaml": a, "two/a.yaml": a, "three/a.yaml": a})
	assert.Len(t, findings(runOffline(t, check.Options{})), 1, "one name gets one warning")
	write(t, files{"one/b.yaml": b, "two/b.yaml": b, "three/b.yaml": b})
	result := runOffline(t, check.Options{})
	assert.Empty(t, findings(result))
	assert.Contains(t, strings.Join(result.Assumptions, "\n"), "different Argo CDs")
}
