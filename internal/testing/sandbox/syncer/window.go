package syncer

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// isFrozen reports whether an Application is out of sync while a deny window of its project is active.
func (s *syncer) isFrozen(ctx context.Context, app *application) (bool, error) {
	if app.Status.Sync.Status != outOfSync {
		return false, nil
	}
	project, err := s.installation.Project(ctx, cmp.Or(app.Spec.Project, "default"))
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return slices.ContainsFunc(project.Spec.SyncWindows, func(w argo.SyncWindow) bool { return denies(w, app.Name, time.Now().UTC()) }), nil
}

// denies takes every window to name Applications.
func denies(w argo.SyncWindow, name string, now time.Time) bool {
	active, err := w.IsActive(now)
	covers := slices.ContainsFunc(w.Applications, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // A bad pattern matches nothing.
		return matches
	})
	return w.Kind == "deny" && covers && err == nil && active
}
