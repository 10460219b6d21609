package argodeploy

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Instance is the part of an ArgoCD object that matters here. The Argo CD operator makes an installation from it.
type Instance struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              InstanceSpec `json:"spec"`
}

// InstanceSpec is the spec of an [Instance].
type InstanceSpec struct {
	// ExtraConfig and ResourceHealthChecks go into argocd-cm, from which the operator removes whatever else it finds.
	ExtraConfig          map[string]string `json:"extraConfig"`
	ResourceHealthChecks []HealthCheck     `json:"resourceHealthChecks"`
	ApplicationSet       *SetController    `json:"applicationSet"`
}

// HealthCheck is a script for argocd-cm.
type HealthCheck struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Check string `json:"check"`
}

// SetController has the settings of the ApplicationSet controller. They stay when it is disabled, unlike its Deployment.
type SetController struct {
	Enabled          *bool           `json:"enabled"`
	SourceNamespaces []string        `json:"sourceNamespaces"`
	SCMProviders     []string        `json:"scmProviders"`
	ExtraCommandArgs []string        `json:"extraCommandArgs"`
	Env              []corev1.EnvVar `json:"env"`
}

// FindInstance returns nil if the namespace has no ArgoCD object. The operator allows only one.
func FindInstance(ctx context.Context, reader client.Reader, namespace string) (*Instance, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: "argoproj.io", Version: "v1beta1", Kind: "ArgoCDList"})
	if err := reader.List(ctx, list, client.InNamespace(namespace)); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("looking for the Argo CD operator's ArgoCD object: %w", err)
	}
	if len(list.Items) == 0 {
		return nil, nil
	}
	var instance Instance
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(list.Items[0].Object, &instance); err != nil {
		return nil, fmt.Errorf("reading ArgoCD %s: %w", list.Items[0].GetName(), err)
	}
	return &instance, nil
}

// RunsSetController reports whether the operator keeps a Deployment of Argo CD's ApplicationSet controller.
func (i *Instance) RunsSetController() bool {
	return i.Spec.ApplicationSet != nil && ptr.Deref(i.Spec.ApplicationSet.Enabled, true)
}

// Container returns the settings in the form in which a controller takes them.
func (s *SetController) Container() corev1.Container {
	var arguments []string
	if len(s.SourceNamespaces) > 0 {
		arguments = append(arguments, "--applicationset-namespaces="+strings.Join(s.SourceNamespaces, ","))
	}
	if len(s.SCMProviders) > 0 {
		arguments = append(arguments, "--allowed-scm-providers="+strings.Join(s.SCMProviders, ","))
	} else if len(s.SourceNamespaces) > 0 {
		arguments = append(arguments, "--enable-scm-providers=false")
	}
	return corev1.Container{Command: arguments, Args: s.ExtraCommandArgs, Env: s.Env}
}
