package argo

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Admits reports whether a set in a namespace may use a project's credentials. Argo CD's own namespace always may, and
// a project that does not exist admits no other.
func (i Installation) Admits(ctx context.Context, project, namespace string) (bool, error) {
	if namespace == "" || namespace == i.Namespace {
		return true, nil
	}
	found, err := i.Project(ctx, project)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return found.AdmitsNamespace(namespace), nil
}
