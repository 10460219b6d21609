package check

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// cluster reads each thing once from an API server, and cannot write.
type cluster struct {
	config  *rest.Config
	reader  client.Reader
	dynamic dynamic.Interface

	mutex   sync.Mutex
	answers map[string]answer
	// broken is the first error that is no answer, such as a refused connection. It voids the check.
	broken error
}

type answer struct {
	object runtime.Object
	err    error
}

func connect(config *rest.Config) (*cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // The requests are few, and one after another.
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, argo.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, kind := range []schema.GroupVersionKind{
		corev1.SchemeGroupVersion.WithKind("Secret"), corev1.SchemeGroupVersion.WithKind("ConfigMap"),
		argo.GroupVersion.WithKind("AppProject"), argo.GroupVersion.WithKind("Application"),
	} {
		mapper.Add(kind, meta.RESTScopeNamespace)
	}
	reader, err := client.New(config, client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		return nil, err
	}
	resources, err := dynamic.NewForConfig(config)
	return &cluster{config: config, reader: reader, dynamic: resources, answers: map[string]answer{}}, err
}

func (c *cluster) get(ctx context.Context, key client.ObjectKey, into client.Object) error {
	if len(rest.IsValidPathSegmentName(key.Name)) > 0 || key.Name == "" {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	return c.once(key.String(), into, func() error { return c.reader.Get(ctx, key, into) })
}

func (c *cluster) list(ctx context.Context, into client.ObjectList, options *client.ListOptions) error {
	return c.once(fmt.Sprint(options.Namespace, "?", options.LabelSelector), into, func() error { return c.reader.List(ctx, into, options) })
}

func (c *cluster) applications(ctx context.Context, namespace string) ([]metav1.PartialObjectMetadata, error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(argo.GroupVersion.WithKind("ApplicationList"))
	err := c.list(ctx, &list, &client.ListOptions{Namespace: namespace})
	return list.Items, err
}

// once turns a refusal into something not checked: it tells of the user's rights, not of the controller's.
func (c *cluster) once(request string, into runtime.Object, read func() error) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key := fmt.Sprintf("%T %s", into, request)
	if known, ok := c.answers[key]; ok {
		assign(into, known.object)
		return known.err
	}
	if c.broken != nil {
		return c.broken
	}
	err := read()
	switch {
	case apierrors.IsForbidden(err):
		err = notChecked("%v", err)
	case err != nil && !apierrors.IsNotFound(err):
		c.broken = fmt.Errorf("reading the cluster: %w", err)
	}
	c.answers[key] = answer{into.DeepCopyObject(), err}
	return err
}

// assign copies an object over another of the same type.
func assign(into, from runtime.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}
