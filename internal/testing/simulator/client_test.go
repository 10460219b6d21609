package simulator

import (
	"context"
	"errors"
	"reflect"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
)

var (
	errNotFound = apierrors.NewNotFound(schema.GroupResource{}, "it")
	errConflict = apierrors.NewConflict(schema.GroupResource{}, "it", errors.New("modified"))
	errInternal = apierrors.NewInternalError(errors.New("etcd timed out"))
)

// reader reads a cache or the API server.
type reader struct {
	store *store
	// before is called ahead of each read.
	before func(context.Context, kind) error
	// served is told of each list of clusters.
	served func(clusters []string)
	// servedRequests is told of each list of requests, which no cache has.
	servedRequests func()
}

func (r reader) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into.(type) {
	case *argo.AppProject:
		return reply(into, r.store[projects][key.Name])
	case *corev1.ConfigMap:
		return errNotFound
	}
	if err := r.before(ctx, kindOf(into)); err != nil {
		return err
	}
	return reply(into, r.store[kindOf(into)][key.Name])
}

func (r reader) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	asked := new(client.ListOptions).ApplyOptions(options)
	if list, ok := into.(*corev1.SecretList); ok {
		err := r.before(ctx, secrets)
		for _, secret := range all[*corev1.Secret](r.store, secrets) {
			list.Items = append(list.Items, *secret)
		}
		r.served(r.store.names(secrets))
		return err
	}
	if list, ok := into.(*argo.ApplicationSetList); ok {
		for _, set := range all[*argo.ApplicationSet](r.store, sets) {
			dependsOn := func(name string) bool {
				return asked.FieldSelector.Matches(fields.Set{reconcile.DependencyIndex: name})
			}
			if asked.FieldSelector == nil || slices.ContainsFunc(reconcile.Dependencies(set), dependsOn) {
				list.Items = append(list.Items, *set)
			}
		}
		return nil
	}
	if list, ok := into.(*metav1.PartialObjectMetadataList); ok && list.Kind == "ApplicationSetList" {
		err := r.before(ctx, sets)
		for _, set := range all[*argo.ApplicationSet](r.store, sets) {
			list.Items = append(list.Items, *metadataOf(set))
		}
		return err
	}
	if list, ok := into.(*appsetstatus.ApplicationSetReleaseList); ok {
		err := r.before(ctx, releases)
		list.Items = selected[storedRelease](r.store, releases, asked.LabelSelector)
		return err
	}
	if list, ok := into.(*appsetstatus.ApplicationSetRequestList); ok {
		err := r.before(ctx, requests)
		list.Items = selected[request](r.store, requests, asked.LabelSelector)
		r.servedRequests()
		return err
	}
	err := r.before(ctx, reports)
	for _, stored := range all[*report](r.store, reports) {
		if !asked.LabelSelector.Matches(labels.Set(stored.Labels)) {
			continue
		}
		switch list := into.(type) {
		case *metav1.PartialObjectMetadataList:
			list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: stored.ObjectMeta})
		case *appsetstatus.ApplicationSetReportList:
			list.Items = append(list.Items, *stored)
		}
	}
	return err
}

func selected[T any, P interface {
	*T
	client.Object
}](s *store, k kind, selector labels.Selector) (objects []T) {
	for _, object := range all[P](s, k) {
		if selector.Matches(labels.Set(object.GetLabels())) {
			objects = append(objects, *object)
		}
	}
	return objects
}

func kindOf(object client.Object) kind {
	switch object.(type) {
	case *argo.Application:
		return applications
	case *argo.ApplicationSet:
		return sets
	case *storedRelease:
		return releases
	case *request:
		return requests
	}
	if object.GetObjectKind().GroupVersionKind().Kind == "ApplicationSet" {
		return sets
	}
	return reports
}

func reply(into, stored client.Object) error {
	if stored == nil {
		return errNotFound
	}
	if metadata, ok := into.(*metav1.PartialObjectMetadata); ok {
		metadata.ObjectMeta = metadataOf(stored).ObjectMeta
	} else {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(stored).Elem())
	}
	return nil
}

func metadataOf(object client.Object) *metav1.PartialObjectMetadata {
	if object == nil {
		return nil
	}
	return &metav1.PartialObjectMetadata{ObjectMeta: *object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)}
}

// apiClient is a term's connection to the API server. A method that the reconciler has no use for panics.
type apiClient struct {
	unimplemented
	reader
	term *term
}

type unimplemented struct{ client.Client }

func newAPIClient(t *term) *apiClient {
	c := &apiClient{term: t}
	c.reader = reader{store: &t.world.api.store, before: c.reach, served: func([]string) {}, servedRequests: t.world.oracle.takeConfirmations}
	return c
}

func (c *apiClient) reach(ctx context.Context, k kind) error {
	w := c.term.world
	w.pause()
	switch {
	case ctx.Err() != nil || c.term.ctx.Err() != nil:
		return context.Canceled
	case c.term.cutOff, slices.Contains(w.api.failing, k) && w.oneIn(3):
		return errInternal
	}
	return nil
}

// write passes the real fence, where the real transport does. A failed write may have been stored all the same.
func (c *apiClient) write(ctx context.Context, k kind, dryRun []string, do func(*apiServer) error) error {
	w := c.term.world
	if err := c.reach(ctx, k); err != nil || len(dryRun) > 0 {
		return err
	}
	if err := c.term.fence.Check(); err != nil {
		w.tally[sawFencedWrite]++
		return err
	}
	w.checkWriter(c.term, k)
	w.api.writes++
	w.require(w.api.writes < 5000, "the controller writes without end")
	if err := do(w.api); err != nil {
		return err
	}
	if slices.Contains(w.api.failing, k) && w.oneIn(6) {
		return errInternal
	}
	return nil
}

func (c *apiClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	k, name := kindOf(object), object.GetName()
	return c.write(ctx, k, new(client.CreateOptions).ApplyOptions(options).DryRun, func(a *apiServer) error {
		if a.store[k][name] != nil {
			return apierrors.NewAlreadyExists(schema.GroupResource{}, name)
		}
		switch created := object.DeepCopyObject().(type) {
		case *argo.Application:
			a.world.note("%s creates %s", c.term.name, name)
			a.world.plot.checkWrite(c.term, nil, created)
			a.put(k, name, created)
		case *report:
			a.putReport(created)
		case *storedRelease:
			a.world.note("%s stores the release %s: %v", c.term.name, name, created.Spec.Heads)
			a.put(k, name, created)
		}
		return reply(object, a.store[k][name])
	})
}

func (c *apiClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	k, name := kindOf(object), object.GetName()
	return c.write(ctx, k, nil, func(a *apiServer) error {
		stored, only := a.store[k][name], new(client.DeleteOptions).ApplyOptions(options).Preconditions
		switch {
		case stored == nil:
			return errNotFound
		case only != nil && (*only.UID != stored.GetUID() || *only.ResourceVersion != stored.GetResourceVersion()):
			return errConflict
		case k == applications:
			a.world.note("%s deletes %s", c.term.name, name)
			a.world.plot.checkDeletion(c.term, name)
			a.deleteApplication(name)
		default:
			a.put(k, name, nil)
		}
		return nil
	})
}

// guardedPatch is a merge patch that names the version that it is for.
type guardedPatch struct {
	Metadata struct {
		ResourceVersion string `json:"resourceVersion"`
	} `json:"metadata"`
	Status jsontext.Value `json:"status"`
}

func (c *apiClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	k, name, body := kindOf(object), object.GetName(), must(patch.Data(object))
	return c.write(ctx, k, new(client.PatchOptions).ApplyOptions(options).DryRun, func(a *apiServer) (err error) {
		switch stored := a.store[k][name].(type) {
		case *argo.Application:
			err = c.patchApplication(stored, body)
		case *argo.ApplicationSet:
			defer a.finishDeletion(name)
			err = a.patchSetMetadata(stored, body)
		case *report:
			a.replaceReport(stored, body)
		case *storedRelease:
			a.put(k, name, decode[*storedRelease](must(jsonpatch.MergePatch(encode(stored), body))))
		}
		if err != nil {
			return err
		}
		return reply(object, a.store[k][name])
	})
}

func (c *apiClient) patchApplication(stored *argo.Application, body []byte) error {
	w := c.term.world
	// Only a set's own Applications are written with a guard.
	if decode[guardedPatch](body).Metadata.ResourceVersion != stored.ResourceVersion && stored.Name != parentName {
		return errConflict
	}
	withoutStatus := *stored
	withoutStatus.Status = argo.ApplicationStatus{}
	patched := decode[*argo.Application](must(jsonpatch.MergePatch(encode(&withoutStatus), body)))
	if patched.Status = stored.Status; decode[guardedPatch](body).Status != nil {
		patched.Status.OperationState = nil
	}
	w.note("%s patches %s to %s at %s, release %s, sync: %v %s", c.term.name, stored.Name, specOf(patched).Source.Path, revisionIn(patched.Spec),
		patched.Annotations[appsetstatus.AnnotationRelease], patched.Operation != nil, patched.StoppedFor())
	w.plot.checkWrite(c.term, stored, patched)
	w.api.put(applications, stored.Name, patched)
	return nil
}

func (a *apiServer) patchSetMetadata(stored *argo.ApplicationSet, body []byte) error {
	patched, err := jsonpatch.MergePatch(encode(metadataOf(stored)), body)
	if body[0] == '[' {
		patched, err = must(jsonpatch.DecodePatch(body)).Apply(encode(metadataOf(stored)))
	}
	if err != nil {
		return apierrors.NewInvalid(schema.GroupKind{}, stored.Name, nil)
	}
	a.editNamedSet(stored.Name, func(set *argo.ApplicationSet) {
		set.ObjectMeta = decode[metav1.PartialObjectMetadata](patched).ObjectMeta
	})
	return nil
}

func (a *apiServer) replaceReport(stored *report, body []byte) {
	replaced := &report{ObjectMeta: stored.ObjectMeta}
	for _, operation := range must(jsonpatch.DecodePatch(body)) {
		if content, isContent := map[string]any{"/status": &replaced.Status, "/shard": &replaced.Shard}[must(operation.Path())]; isContent {
			must(0, json.Unmarshal(*operation["value"], content))
		}
	}
	a.putReport(replaced)
}

func (a *apiServer) putReport(r *report) {
	if a.prune(r.Status); r.Shard != nil {
		a.world.tally[sawShards]++
		r.Shard.Applications = a.pruneEntries(r.Shard.Applications)
	}
	a.world.note("the report %s is written", r.Name)
	a.put(reports, r.Name, r)
}

func (c *apiClient) Status() client.SubResourceWriter { return statusWriter{api: c} }

type statusWriter struct {
	client.SubResourceWriter
	api *apiClient
}

func (s statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	k := kindOf(object)
	return s.api.write(ctx, k, nil, func(a *apiServer) error {
		name := object.GetName()
		if a.store[k][name] == nil {
			return errNotFound
		}
		if k == requests {
			answered := decode[*request](must(jsonpatch.MergePatch(encode(a.store[k][name]), must(patch.Data(object)))))
			a.world.note("%s answers %s: %+v", s.api.term.name, name, answered.Status)
			a.put(k, name, answered)
			return nil
		}
		var body guardedPatch
		must(0, json.Unmarshal(must(patch.Data(object)), &body))
		if body.Metadata.ResourceVersion != a.namedSet(name).ResourceVersion {
			return errConflict
		}
		a.editNamedSet(name, func(set *argo.ApplicationSet) {
			// Decoding over a value merges its objects, replaces its lists and clears for null, as a merge patch does.
			set.Status = *set.Status.DeepCopy()
			must(0, json.Unmarshal(body.Status, &set.Status))
			ready := appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.Ready)
			a.world.note("%s writes the status of %s: Ready %s, %.140s", s.api.term.name, name, ready.Status, ready.Message)
		})
		return reply(object, a.namedSet(name))
	})
}
