package argodeploy

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// objects has ConfigMaps and Secrets as YAML, by name. The one named "tokens" is forbidden.
type objects struct {
	client.Reader
	byName map[string]string
}

func (o objects) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if key.Name == "tokens" {
		return apierrors.NewForbidden(corev1.Resource("secrets"), key.Name, nil)
	}
	if o.byName[key.Name] == "" {
		return apierrors.NewNotFound(corev1.Resource("configmaps"), key.Name)
	}
	return yaml.Unmarshal([]byte(o.byName[key.Name]), into)
}

func TestResolve(t *testing.T) {
	resolver := Resolver{Masked: "params", Reader: objects{byName: map[string]string{
		"plain": "data: {A: plain, B: plain, C: plain, D: plain}", "secret": "data: {B: c2VjcmV0}", "params": "data: {c: params}",
	}}}
	var container corev1.Container
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
command: [run]
args: [--a=$(ARGOCD_A), --escaped=$$(ARGOCD_A), --unknown=$(NOBODY), --policy=$(POLICY)]
envFrom:
  - {prefix: ARGOCD_, configMapRef: {name: plain}}
  - {prefix: ARGOCD_, secretRef: {name: secret}}
  - {configMapRef: {name: absent}}
env:
  - {name: ARGOCD_C, valueFrom: {configMapKeyRef: {name: params, key: c}}}
  - {name: ARGOCD_D, valueFrom: {configMapKeyRef: {name: params, key: absent}}}
  - {name: ARGOCD_E, value: "$(ARGOCD_B)!"}
  - {name: ARGOCD_F, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  - {name: POLICY, valueFrom: {configMapKeyRef: {name: params, key: c}}}
  - {name: GITHUB_TOKEN, valueFrom: {secretKeyRef: {name: tokens, key: github}}}`), &container))
	process, err := resolver.Resolve(t.Context(), container)
	require.NoError(t, err)
	assert.Equal(t, Process{
		Arguments: []string{"run", "--a=plain", "--escaped=$(ARGOCD_A)", "--unknown=$(NOBODY)", "--policy=params"},
		Variables: map[string]string{"ARGOCD_A": "plain", "ARGOCD_B": "secret", "ARGOCD_C": "", "ARGOCD_D": "plain", "ARGOCD_E": "secret!", "POLICY": "params"},
	}, process)

	container.EnvFrom[1].SecretRef.Name = "tokens"
	_, err = resolver.Resolve(t.Context(), container)
	assert.True(t, apierrors.IsForbidden(err), "what cannot be read may hold a policy")
}
