package syncer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	// pollInterval is Argo CD's: until then, only a refresh, a sync or a new spec finds a new commit.
	pollInterval  = 3 * time.Minute
	retryInterval = 2 * time.Second
)

// resolution is what an Application's source pointed at when it was last looked up.
type resolution struct {
	uid     types.UID
	source  json.RawMessage
	commit  string
	err     error
	expires time.Time
}

// Reconcile takes one Application a step further, with at most one write to it.
func (s *syncer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(argo.ApplicationKind)
	if err := s.client.Get(ctx, request.NamespacedName, live); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	var app application
	data, err := live.MarshalJSON()
	if err := cmp.Or(err, json.Unmarshal(data, &app)); err != nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	before, err := json.Marshal(app)
	if err != nil {
		return reconcile.Result{}, err
	}

	var again time.Duration
	if app.DeletionTimestamp != nil {
		err = s.finalize(ctx, &app)
	} else {
		again, err = s.update(ctx, &app)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	after, err := json.Marshal(app)
	if err != nil || bytes.Equal(before, after) {
		return reconcile.Result{RequeueAfter: again}, err
	}
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err == nil {
		patch, err = jsonpatch.MergePatch(patch, fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q}}`, app.ResourceVersion))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	// The write brings the Application back at once.
	return reconcile.Result{}, client.IgnoreNotFound(s.client.Patch(ctx, live, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(fieldManager)))
}

// update changes app in memory, and says when it should be looked at again.
func (s *syncer) update(ctx context.Context, app *application) (time.Duration, error) {
	_, refresh := app.Annotations[argo.AnnotationRefresh]
	delete(app.Annotations, argo.AnnotationRefresh)
	if problem := specProblem(app.Spec); problem != "" {
		app.Status.reject(problem)
		return 0, nil
	}
	if app.Status.OperationState.running() {
		if err := s.step(ctx, app); err != nil {
			return 0, err
		}
		refresh = refresh || !app.Status.OperationState.running()
	}

	previous := app.Status.Sync
	at := s.resolve(ctx, app, refresh)
	if err := s.compare(ctx, app, at); err != nil {
		return 0, err
	}
	frozen, err := s.isFrozen(ctx, app)
	if err != nil {
		return 0, err
	}
	if frozen {
		at.expires = time.Now().Add(retryInterval) // Projects are not watched.
	} else {
		app.automate()
	}
	if app.Operation != nil && !app.Status.OperationState.running() {
		s.begin(ctx, app)
		refresh = refresh || !app.Status.OperationState.running()
	}
	if refresh || !previous.sameInputs(app.Status.Sync) {
		app.Status.ReconciledAt = new(metav1.Now())
	}
	return max(time.Until(at.expires), time.Millisecond), nil
}

// sameInputs reports whether two comparisons were of the same spec and commit.
func (s syncStatus) sameInputs(other syncStatus) bool {
	s.Status = other.Status
	a, errA := json.Marshal(s)
	b, errB := json.Marshal(other)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}

func (s *syncer) resolve(ctx context.Context, app *application, refresh bool) resolution {
	key := types.NamespacedName{Namespace: app.Namespace, Name: app.Name}
	if stored, ok := s.resolutions.Load(key); ok && !refresh {
		if last := stored.(resolution); last.uid == app.UID && bytes.Equal(last.source, app.Spec.Source) && time.Now().Before(last.expires) {
			return last
		}
	}
	at := resolution{uid: app.UID, source: app.Spec.Source, expires: time.Now().Add(pollInterval)}
	if at.commit, at.err = s.repositories.resolve(ctx, at.source); at.err != nil {
		at.expires = time.Now().Add(retryInterval)
	}
	s.resolutions.Store(key, at)
	return at
}

// finalize deletes what the Application deployed, and lets it go once all of that is gone.
func (s *syncer) finalize(ctx context.Context, app *application) error {
	if !slices.ContainsFunc(app.Finalizers, argo.IsResourcesFinalizer) {
		return nil
	}
	remaining, err := s.pair(ctx, app, nil)
	if err != nil {
		return err
	}
	for _, object := range remaining.Live {
		if err := s.client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if len(remaining.Live) == 0 {
		app.Finalizers = slices.DeleteFunc(app.Finalizers, argo.IsResourcesFinalizer)
	}
	return nil
}
