package release

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/argo/argodeploy"
)

// ArgoController is a Deployment of Argo CD's ApplicationSet controller.
type ArgoController struct {
	Name    string
	Running bool
	// Process has the settings that it does not take from argocd-cmd-params-cm, so that the chart does not read them.
	argodeploy.Process
}

// Surroundings are what a release finds in Argo CD's namespace.
type Surroundings struct {
	// ArgoControllers has those with replicas and those without.
	ArgoControllers []ArgoController
	// Operator is nil unless the Argo CD operator runs this Argo CD.
	Operator *argodeploy.Instance
	// Disabled has the settings of the controller that the operator's object has turned off.
	Disabled argodeploy.Process
	// Installed is true if the chart's controller is there already.
	Installed bool
}

// IsController reports whether a Deployment is one of the chart's.
func IsController(d *appsv1.Deployment) bool {
	return labels.SelectorFromSet(labels.Set(controllerLabels)).Matches(labels.Set(d.Labels))
}

// Survey reads the surroundings of a release in a namespace.
func Survey(ctx context.Context, reader client.Reader, namespace string) (found Surroundings, err error) {
	var list appsv1.DeploymentList
	if err := reader.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return found, fmt.Errorf("looking for Argo CD's ApplicationSet controller: %w", err)
	}
	resolver := argodeploy.Resolver{Reader: reader, Namespace: namespace, Masked: argo.ParamsConfigMap}
	for _, d := range list.Items {
		found.Installed = found.Installed || IsController(&d)
		if !argodeploy.IsSetController(&d) {
			continue
		}
		process, err := resolver.Resolve(ctx, d.Spec.Template.Spec.Containers[0])
		if err != nil {
			return found, fmt.Errorf("the settings of Deployment %s: %w", d.Name, err)
		}
		found.ArgoControllers = append(found.ArgoControllers, ArgoController{Name: d.Name, Running: ptr.Deref(d.Spec.Replicas, 1) > 0, Process: process})
	}
	if found.Operator, err = argodeploy.FindInstance(ctx, reader, namespace); found.Operator == nil {
		return found, err
	}
	if settings := found.Operator.Spec.ApplicationSet; settings != nil && len(found.ArgoControllers) == 0 {
		found.Disabled, err = resolver.Resolve(ctx, settings.Container())
	}
	return found, err
}
