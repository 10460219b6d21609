package argo

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestSyncWindowsIncludeThoseOfGlobalProjects(t *testing.T) {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), AddToScheme(scheme)))
	project := func(name string) *AppProject {
		return &AppProject{
			ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name, Labels: map[string]string{"tier": "prod"}},
			Spec:       ProjectSpec{SyncWindows: []SyncWindow{{Schedule: name}}},
		}
	}
	for setting, want := range map[string][]SyncWindow{
		``: {{Schedule: "shop"}},
		`[{projectName: freeze, labelSelector: {matchLabels: {tier: prod}}}]`:                         {{Schedule: "shop"}, {Schedule: "freeze"}},
		`[{projectName: freeze, labelSelector: {matchExpressions: [{key: tier, operator: Exists}]}}]`: {{Schedule: "shop"}, {Schedule: "freeze"}},
		`[{projectName: freeze, labelSelector: {matchLabels: {tier: dev}}}]`:                          {{Schedule: "shop"}},
		`[{projectName: shop}, {projectName: missing}]`:                                               {{Schedule: "shop"}},
		`no list`: {{Schedule: "shop"}},
	} {
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: SettingsConfigMap}, Data: map[string]string{"globalProjects": setting}}
		reader := fake.NewClientBuilder().WithScheme(scheme).WithObjects(settings, project("shop"), project("freeze")).Build()
		got, err := Installation{Reader: reader, Namespace: "argocd"}.SyncWindows(t.Context(), "shop")
		require.NoError(t, err, setting)
		assert.Equal(t, want, got, setting)
	}
}
