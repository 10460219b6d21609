package sets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

var applicationResource = setResource.GroupVersion().WithResource("applications")

// ErrNoApplication is wrapped by the error for an Application that a set does not own.
var ErrNoApplication = errors.New("owns no Application")

// metadataPatch is a merge patch. The API server refuses it if the UID, or a version that is given, is another.
type metadataPatch struct {
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	// Annotations has nil for one to remove.
	Annotations map[string]*string `json:"annotations"`
}

func annotationPatch(object metav1.Object, key, value string) metadataPatch {
	patch := metadataPatch{UID: object.GetUID(), Annotations: map[string]*string{key: nil}}
	if value != "" {
		patch.Annotations[key] = &value
	}
	return patch
}

func (c *Client) patch(ctx context.Context, resource schema.GroupVersionResource, object metav1.Object, patch metadataPatch) error {
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err != nil {
		return err
	}
	_, err = c.objects.Resource(resource).Namespace(object.GetNamespace()).Patch(ctx, object.GetName(), types.MergePatchType, body, metav1.PatchOptions{})
	return err
}

// Annotate sets an annotation on the set, unless another of the same name has replaced it. An empty value removes it.
func (c *Client) Annotate(ctx context.Context, set *Set, key, value string) error {
	return c.patch(ctx, setResource, set, annotationPatch(set, key, value))
}

// AnnotateApplication is [Client.Annotate] for what [Client.Application] returned.
func (c *Client) AnnotateApplication(ctx context.Context, app metav1.Object, key, value string) error {
	return c.patch(ctx, applicationResource, app, annotationPatch(app, key, value))
}

// Application returns the metadata of an Application that the set owns.
func (c *Client) Application(ctx context.Context, set *Set, name string) (metav1.Object, error) {
	app, err := c.objects.Resource(applicationResource).Namespace(set.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if err != nil || !metav1.IsControlledBy(app, set) {
		return nil, fmt.Errorf("the set %q %w %q", set.Name, ErrNoApplication, name)
	}
	return app, nil
}

// Refresh asks for a new reading of the set's sources. Each request has its own value, so that a reading which is
// already under way does not answer it.
func (c *Client) Refresh(ctx context.Context, set *Set) error {
	return c.Annotate(ctx, set, AnnotationRefresh, time.Now().UTC().Format(time.RFC3339Nano))
}

// User returns the name that the API server knows the caller by, or nothing if it does not tell.
func (c *Client) User(ctx context.Context) string {
	review, err := c.authentication.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return ""
	}
	return review.Status.UserInfo.Username
}
