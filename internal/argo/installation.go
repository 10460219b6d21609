package argo

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// LabelSecretType tells Argo CD's Secrets apart: cluster, repository, repo-creds or scm-creds.
const LabelSecretType = "argocd.argoproj.io/secret-type" //nolint:gosec // A label key.

// The ConfigMaps with Argo CD's general settings, and with the flags of its components.
const (
	SettingsConfigMap = "argocd-cm"
	ParamsConfigMap   = "argocd-cmd-params-cm"
)

// ErrNotChecked is wrapped by the error of a Reader that cannot know the answer, as when there is no cluster. Pass it
// on with %w: it is reported as not checked, never as a failure.
var ErrNotChecked = errors.New("not checked")

// Installation reads the objects of one Argo CD, from a cluster or from manifests. What it returns may be shared with a
// cache and must not be changed.
type Installation struct {
	Reader client.Reader
	// Namespace is Argo CD's own, where its settings and Secrets live.
	Namespace string
}

// Secret returns a Secret, or an error for which apierrors.IsNotFound holds.
func (i Installation) Secret(ctx context.Context, namespace, name string) (*corev1.Secret, error) {
	var secret corev1.Secret
	if err := i.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret); err != nil {
		return nil, err
	}
	return &secret, nil
}

// Secrets returns Argo CD's Secrets of one type, sorted by name.
func (i Installation) Secrets(ctx context.Context, secretType string) ([]corev1.Secret, error) {
	var list corev1.SecretList
	if err := i.Reader.List(ctx, &list, client.InNamespace(i.Namespace), client.MatchingLabels{LabelSecretType: secretType}); err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b corev1.Secret) int { return cmp.Compare(a.Name, b.Name) })
	return list.Items, nil
}

// ConfigMap returns a ConfigMap, or an error for which apierrors.IsNotFound holds.
func (i Installation) ConfigMap(ctx context.Context, namespace, name string) (*corev1.ConfigMap, error) {
	var configMap corev1.ConfigMap
	if err := i.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &configMap); err != nil {
		return nil, err
	}
	return &configMap, nil
}

// Settings returns the data of one of Argo CD's optional ConfigMaps; an absent or unknown one is empty.
func (i Installation) Settings(ctx context.Context, name string) (map[string]string, error) {
	configMap, err := i.ConfigMap(ctx, i.Namespace, name)
	if apierrors.IsNotFound(err) || errors.Is(err, ErrNotChecked) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return configMap.Data, nil
}

// Project returns an AppProject, or an error for which apierrors.IsNotFound holds.
func (i Installation) Project(ctx context.Context, name string) (*AppProject, error) {
	var project AppProject
	if err := i.Reader.Get(ctx, client.ObjectKey{Namespace: i.Namespace, Name: name}, &project); err != nil {
		return nil, err
	}
	return &project, nil
}

// SyncWindows returns those of a project, and of the global projects that argocd-cm gives it.
func (i Installation) SyncWindows(ctx context.Context, name string) ([]SyncWindow, error) {
	project, err := i.Project(ctx, name)
	if err != nil {
		return nil, err
	}
	settings, err := i.Settings(ctx, SettingsConfigMap)
	var globals []struct {
		ProjectName   string               `json:"projectName"`
		LabelSelector metav1.LabelSelector `json:"labelSelector"`
	}
	if err != nil || settings["globalProjects"] == "" || yaml.Unmarshal([]byte(settings["globalProjects"]), &globals) != nil {
		return project.Spec.SyncWindows, err
	}
	windows := slices.Clip(project.Spec.SyncWindows)
	for _, global := range globals {
		selector, err := metav1.LabelSelectorAsSelector(&global.LabelSelector)
		if err != nil || global.ProjectName == name || !selector.Matches(labels.Set(project.Labels)) {
			continue
		}
		if inherited, err := i.Project(ctx, global.ProjectName); err == nil {
			windows = append(windows, inherited.Spec.SyncWindows...)
		}
	}
	return windows, nil
}
