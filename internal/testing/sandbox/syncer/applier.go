package syncer

import (
	"context"
	"errors"

	"github.com/argoproj/gitops-engine/pkg/utils/kube"
	"github.com/argoproj/gitops-engine/pkg/utils/tracing"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/util/openapi"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errReplace = errors.New("the sandbox does not support Replace=true")

// applier writes for gitops-engine by server-side apply. The engine's own way runs kubectl's code, which loads the
// whole OpenAPI document and keeps a cache in the user's home directory.
type applier struct {
	*kube.KubectlCmd
	client client.Client
}

func newApplier(c client.Client) applier {
	return applier{&kube.KubectlCmd{Log: logr.Discard(), Tracer: tracing.NopTracer{}}, c}
}

func (a applier) ManageResources(*rest.Config, openapi.Resources) (kube.ResourceOperations, func(), error) {
	return operations{a.client}, func() {}, nil
}

type operations struct {
	client client.Client
}

func (o operations) ApplyResource(
	ctx context.Context, object *unstructured.Unstructured, dryRun cmdutil.DryRunStrategy, _, _, _ bool, _ string,
) (string, error) {
	if dryRun != cmdutil.DryRunNone {
		return "applied (dry run)", nil
	}
	// The diff needs kubectl's annotation to tell a field that was removed from one that the server added.
	applied, err := object.MarshalJSON()
	if err != nil {
		return "", err
	}
	object = object.DeepCopy()
	annotate(object, corev1.LastAppliedConfigAnnotation, string(applied))
	return "applied", o.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(fieldManager), client.ForceOwnership)
}

func (operations) ReplaceResource(context.Context, *unstructured.Unstructured, cmdutil.DryRunStrategy, bool) (string, error) {
	return "", errReplace
}

func (operations) CreateResource(context.Context, *unstructured.Unstructured, cmdutil.DryRunStrategy, bool) (string, error) {
	return "", errReplace
}

func (operations) UpdateResource(context.Context, *unstructured.Unstructured, cmdutil.DryRunStrategy) (*unstructured.Unstructured, error) {
	return nil, errReplace
}
