package publish

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// WarningCRDReset is what a managed set says while it cannot hold its own status.
const WarningCRDReset = "the ApplicationSet CRD lacks the status fields of appsetstatus, as it does after an upgrade of Argo CD; " +
	"the entries are in ApplicationSetReport objects until 'appsetstatus crds install' is run"

// WarningOldCRD is what a managed set says while its CRD is that of the first release.
const WarningOldCRD = "the CRDs are those of an earlier release, so a restart holds more deletions than it need; run 'appsetstatus crds install'"

// holdsOurFields reports whether the set's CRD has our status fields: with them, observedGeneration is never zero.
func holdsOurFields(set *argo.ApplicationSet) bool { return set.Status.ObservedGeneration != 0 }

// CRDWarning says what the set's CRD keeps it from storing, or nothing.
func (p *Publisher) CRDWarning() string {
	switch status := &p.set.Status; {
	case p.Observing:
	case !holdsOurFields(p.set):
		return WarningCRDReset
	case status.ObservedGeneration > 0 && status.Controller == nil:
		return WarningOldCRD
	}
	return ""
}

// NoticeRelist says that the cache has listed the set anew.
func (p *Publisher) NoticeRelist() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.relisted = true
}

// Begin starts a pass. It returns the cached set, unless the API server has since told the publisher better.
func (p *Publisher) Begin(cached *argo.ApplicationSet) *argo.ApplicationSet {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.relisted {
		p.lastPatch = "" // The CRD may take now what it pruned before.
	}
	if p.replied {
		ours, theirs := argo.Version(p.set), argo.Version(cached)
		// While the CRD changes, a watch may still show a version through the old schema. Only a new listing corrects that.
		oldSchema := ours == theirs && holdsOurFields(p.set) != holdsOurFields(cached) && !p.relisted
		p.replied = ours > theirs || oldSchema
	}
	if !p.replied {
		p.set = cached
	}
	return p.set
}

// Set returns the set as the publisher's last write left it.
func (p *Publisher) Set() *argo.ApplicationSet { return p.set }

// remember records the metadata that a guarded write returned; the rest of the set is as it was.
func (p *Publisher) remember(set *argo.ApplicationSet, written metav1.ObjectMeta) {
	updated := *set
	updated.ObjectMeta = written
	updated.ManagedFields = nil
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.set = &updated
	p.replied = true
	p.relisted = false
}

// SetFinalizer adds or removes the finalizer that lets the controller act on a set before its Applications are collected.
func (p *Publisher) SetFinalizer(ctx context.Context, wanted bool) error {
	if slices.Contains(p.set.Finalizers, argo.FinalizerResources) == wanted {
		return nil
	}
	finalizers := slices.DeleteFunc(append([]string{}, p.set.Finalizers...), func(name string) bool { return name == argo.FinalizerResources })
	if wanted {
		finalizers = append(finalizers, argo.FinalizerResources)
	}
	return p.patchMetadata(ctx, jsonOperation{"add", "/metadata/finalizers", finalizers})
}

// removeRefresh takes off the annotation, also after a failure: or setting it again would change nothing.
func (p *Publisher) removeRefresh(ctx context.Context) error {
	if _, present := p.set.Annotations[argo.AnnotationSetRefresh]; !present || p.Observing || p.DryRun {
		return nil
	}
	return p.patchMetadata(ctx, jsonOperation{Op: "remove", Path: "/metadata/annotations/" + strings.ReplaceAll(argo.AnnotationSetRefresh, "/", "~1")})
}

// jsonOperation is one step of a JSON patch.
type jsonOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func (p *Publisher) patchMetadata(ctx context.Context, operations ...jsonOperation) error {
	body, err := json.Marshal(append([]jsonOperation{{"test", "/metadata/resourceVersion", p.set.ResourceVersion}}, operations...))
	if err != nil {
		return err
	}
	written := argo.SetMetadata(p.set)
	if err := p.API.Patch(ctx, written, client.RawPatch(types.JSONPatchType, body)); err != nil {
		return p.explainRefusal(ctx, err)
	}
	p.remember(p.set, written.ObjectMeta)
	return nil
}

// explainRefusal turns the error of a guarded write into ErrOutdated if the set has indeed changed.
func (p *Publisher) explainRefusal(ctx context.Context, err error) error {
	// A JSON patch whose test fails is Invalid.
	if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) && !apierrors.IsInvalid(err) {
		return err
	}
	live, readErr := p.readSet(ctx)
	switch {
	case readErr != nil:
		return readErr
	case live.ResourceVersion == p.set.ResourceVersion:
		return err
	}
	p.remember(live, live.ObjectMeta)
	return ErrOutdated
}
