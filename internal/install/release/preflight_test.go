package release

import (
	"os"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo/argodeploy"
	"github.com/appsetstatus/appsetstatus/internal/controller"
)

func TestPreflight(t *testing.T) {
	running := Surroundings{ArgoControllers: []ArgoController{{Name: "theirs", Running: true}}}
	beside := func(process argodeploy.Process) preflight {
		return preflight{Surroundings: Surroundings{ArgoControllers: []ArgoController{{Name: "theirs", Process: process}}}}
	}
	given := func(arguments ...string) preflight { return beside(argodeploy.Process{Arguments: arguments}) }
	operated := func(found Surroundings, settings *argodeploy.SetController) preflight {
		found.Operator = &argodeploy.Instance{Spec: argodeploy.InstanceSpec{ApplicationSet: settings}}
		found.Operator.Name = "gitops"
		return preflight{Surroundings: found}
	}
	disabled := Surroundings{Disabled: argodeploy.Process{Arguments: []string{"--allowed-scm-providers=https://git.example.com"}}}
	policy := map[string]string{controller.VariableOf("policy"): "create-update"}
	for name, test := range map[string]struct {
		preflight
		arguments []string
		variables map[string]string
		problem   string
	}{
		"nothing in the way":       {},
		"Argo CD's is running":     {preflight: preflight{Surroundings: running}, problem: "kubectl scale deployment theirs --replicas=0 -n argocd"},
		"observing beside it":      {preflight: preflight{Surroundings: running}, arguments: []string{"--mode=observe"}},
		"standing by":              {preflight: preflight{Surroundings: running, allowStandby: true}},
		"a misspelt flag":          {arguments: []string{"--polcy=sync"}, problem: "extraArgs: unknown flag: --polcy"},
		"a bad setting":            {variables: map[string]string{controller.VariableOf("requeue-after"): "soon"}, problem: "REQUEUE_AFTER"},
		"only the home namespace":  {variables: map[string]string{controller.VariableOf("applicationset-namespaces"): " argocd,"}},
		"tenants without rights":   {variables: map[string]string{controller.VariableOf("applicationset-namespaces"): "argocd,team-*"}, problem: `"team-*"`},
		"tenants and any SCM host": {preflight: preflight{clusterWide: true}, arguments: []string{"--applicationset-namespaces=*"}, problem: "allowed.scm.providers"},
		"a policy in its args": {
			preflight: given("/usr/local/bin/argocd-applicationset-controller", "--unheard-of", "x", "--policy", "create-update"),
			problem:   "--policy=create-update is set in Deployment theirs",
		},
		"a policy in its env":                    {preflight: beside(argodeploy.Process{Variables: policy}), problem: "--policy=create-update"},
		"the same policy":                        {preflight: given("--policy=create-update"), variables: policy},
		"another policy, on purpose":             {preflight: given("--policy=create-update"), arguments: []string{"--policy=sync"}},
		"an override of a policy":                {preflight: given("--enable-policy-override"), variables: policy, problem: "--enable-policy-override=true"},
		"an override of none":                    {preflight: given("--enable-policy-override")},
		"a value from a variable":                {preflight: given("--policy=$(POLICY)")},
		"a bad log level":                        {variables: map[string]string{controller.VariableOf("loglevel"): "loud"}, problem: "--loglevel"},
		"a bad log format":                       {arguments: []string{"--logformat=xml"}, problem: "--logformat"},
		"a bad policy":                           {variables: map[string]string{controller.VariableOf("policy"): "create"}, problem: "--policy"},
		"a shard from envFrom":                   {variables: map[string]string{controller.VariableOf("shard-selector"): "a=b"}, problem: "use shards.names"},
		"the operator's is running":              {preflight: operated(running, &argodeploy.SetController{}), problem: "spec.applicationSet.enabled to false in ArgoCD gitops"},
		"the operator's is disabled":             {preflight: operated(disabled, &argodeploy.SetController{}), problem: "is set in spec.applicationSet of ArgoCD gitops"},
		"its allow-list is carried over":         {preflight: operated(disabled, &argodeploy.SetController{}), arguments: disabled.Disabled.Arguments},
		"its settings are gone":                  {preflight: operated(Surroundings{}, nil), arguments: []string{"--policy=sync"}, problem: "cannot be told"},
		"they are gone, but stated":              {preflight: operated(Surroundings{}, nil), arguments: []string{"--policy=sync", "--enable-scm-providers"}},
		"they are gone, but were checked before": {preflight: operated(Surroundings{Installed: true}, nil)},
		"a harmless difference":                  {preflight: given("--loglevel=debug", "--metrics-addr=:9000")},
	} {
		t.Run(name, func(t *testing.T) {
			test.namespace = "argocd"
			_, err := test.run(test.arguments, func(name string) string { return test.variables[name] })
			if test.problem == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, test.problem)
			}
		})
	}
}

func TestTheChartPassesOnEveryDecisiveSetting(t *testing.T) {
	content, err := os.ReadFile("../../../charts/appsetstatus/files/cmd-params.yaml")
	require.NoError(t, err)
	var keys map[string]string
	require.NoError(t, yaml.UnmarshalStrict(content, &keys))
	for _, flag := range decisiveFlags {
		assert.Contains(t, keys, controller.VariableOf(flag))
	}
	controller.NewFlags().Set.VisitAll(func(flag *pflag.Flag) { delete(keys, controller.VariableOf(flag.Name)) })
	assert.Empty(t, keys, "the controller does not read these")
}
