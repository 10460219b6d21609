package setclient

import (
	"context"
	"encoding/json"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// annotate sets an annotation, or removes it for a nil value. The UID makes the API server refuse the patch if another
// object of the same name has replaced this one.
func (c *Client) annotate(ctx context.Context, resource schema.GroupVersionResource, object metav1.Object, key string, value *string) error {
	type metadata struct {
		UID         types.UID          `json:"uid"`
		Annotations map[string]*string `json:"annotations"`
	}
	body, err := json.Marshal(map[string]metadata{"metadata": {object.GetUID(), map[string]*string{key: value}}})
	if err != nil {
		return err
	}
	return call(ctx, c.rest.Patch(types.MergePatchType).Name(object.GetName()).Body(body), resource, object.GetNamespace(), &metav1.PartialObjectMetadata{})
}

// Refresh asks for a new reading of the set's sources. Each request has its own value, so that a reading which is
// already under way does not answer it.
func (c *Client) Refresh(ctx context.Context, set *Set) error {
	if set.DeletionTimestamp != nil {
		return Refusal(set.Name + " is being deleted")
	}
	return c.annotate(ctx, argo.SetResource, set, argo.AnnotationSetRefresh, new(time.Now().UTC().Format(time.RFC3339Nano)))
}

// User returns the name that the API server knows the caller by, or nothing if it does not tell.
func (c *Client) User(ctx context.Context) string {
	var review authenticationv1.SelfSubjectReview
	post := c.rest.Post().SetHeader("Content-Type", "application/json").Body([]byte("{}"))
	_ = call(ctx, post, authenticationv1.SchemeGroupVersion.WithResource("selfsubjectreviews"), "", &review)
	return review.Status.UserInfo.Username
}
