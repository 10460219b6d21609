package syncer

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// window is a sync window in UTC that names Applications.
type window struct {
	Kind, Schedule, Duration string
	Applications             []string
}

// isFrozen reports whether an Application is out of sync while a deny window of its project is active.
func (s *syncer) isFrozen(ctx context.Context, app *application) (bool, error) {
	if app.Status.Sync.Status != outOfSync {
		return false, nil
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(applicationKind.GroupVersion().WithKind("AppProject"))
	if err := s.client.Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: cmp.Or(app.Spec.Project, "default")}, live); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	var project struct {
		Spec struct{ SyncWindows []window }
	}
	data, err := live.MarshalJSON()
	if err := cmp.Or(err, json.Unmarshal(data, &project)); err != nil {
		return false, err
	}
	return slices.ContainsFunc(project.Spec.SyncWindows, func(w window) bool { return w.denies(app.Name, time.Now().UTC()) }), nil
}

func (w window) denies(name string, now time.Time) bool {
	schedule, badSchedule := cron.ParseStandard(w.Schedule)
	duration, badDuration := time.ParseDuration(w.Duration)
	covers := slices.ContainsFunc(w.Applications, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // A bad pattern matches nothing.
		return matches
	})
	return w.Kind == "deny" && covers && badSchedule == nil && badDuration == nil && schedule.Next(now.Add(-duration)).Before(now)
}
