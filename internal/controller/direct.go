package controller

import (
	"context"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// directClient makes the frequent writes itself, so that their replies are decoded as the watches' events are: at once,
// and not three times over.
type directClient struct {
	client.Client
	argo rest.Interface
}

func (c directClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	app, isApplication := object.(*argo.Application)
	if !isApplication {
		return c.Client.Create(ctx, object, options...)
	}
	request := c.argo.Post().Namespace(app.Namespace).Resource(argo.ApplicationResource.Resource).Body(app)
	return send(ctx, request, new(client.CreateOptions).ApplyOptions(options).AsCreateOptions(), app)
}

func (c directClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	app, isApplication := object.(*argo.Application)
	if !isApplication {
		return c.Client.Patch(ctx, object, patch, options...)
	}
	body, err := patch.Data(app)
	if err != nil {
		return err
	}
	request := c.argo.Patch(patch.Type()).Namespace(app.Namespace).Resource(argo.ApplicationResource.Resource).Name(app.Name).Body(body)
	return send(ctx, request, new(client.PatchOptions).ApplyOptions(options).AsPatchOptions(), app)
}

func (c directClient) Status() client.SubResourceWriter {
	return directStatus{c.Client.Status(), c.argo}
}

type directStatus struct {
	client.SubResourceWriter
	argo rest.Interface
}

func (s directStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	set, isSet := object.(*argo.ApplicationSet)
	if !isSet {
		return s.SubResourceWriter.Patch(ctx, object, patch, options...)
	}
	body, err := patch.Data(set)
	if err != nil {
		return err
	}
	request := s.argo.Patch(patch.Type()).Namespace(set.Namespace).Resource(argo.SetResource.Resource).Name(set.Name).SubResource("status").Body(body)
	return send(ctx, request, new(client.SubResourcePatchOptions).ApplyOptions(options).AsPatchOptions(), set)
}

// send replaces the object by the reply.
func send[T any](ctx context.Context, request *rest.Request, options runtime.Object, object *T) error {
	result := request.SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx)
	// Only Error has the API server's own words.
	if err := result.Error(); err != nil {
		return err
	}
	encoded, _ := result.Raw()
	*object = *new(T)
	return json.Unmarshal(encoded, object, lenient)
}
