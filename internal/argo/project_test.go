package argo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAProjectAdmitsItsSourceNamespaces(t *testing.T) {
	project := AppProject{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd"},
		Spec:       ProjectSpec{SourceNamespaces: []string{"shop", "team-*", "/^ci-[0-9]+$/", "/(/", "[", "/"}},
	}
	for namespace, want := range map[string]bool{
		"": true, "argocd": true, "shop": true, "team-a": true, "ci-7": true,
		"shop-2": false, "my-team-a": false, "ci-x": false,
	} {
		assert.Equal(t, want, project.AdmitsNamespace(namespace), namespace)
	}
}
