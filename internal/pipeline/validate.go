package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

var namePlace = fieldpath.InTemplate("metadata.name")

// Validator checks that the projects and destinations of items exist, and reads each only once. It is cheap, so a
// project or a cluster that appears needs no new rendering.
type Validator struct {
	// Destinations is nil if the clusters could not be read.
	Destinations    *argo.Destinations
	destinationsErr error
	installation    argo.Installation
	projects        map[string]error
}

// NewValidator reads the clusters.
func NewValidator(ctx context.Context, installation argo.Installation) *Validator {
	v := &Validator{installation: installation, projects: map[string]error{}}
	v.Destinations, v.destinationsErr = installation.Destinations(ctx)
	return v
}

// Validate returns the item, or a copy that has failed.
func (v *Validator) Validate(ctx context.Context, item *Item) *Item {
	if !item.Valid() {
		return item
	}
	projectErr, known := v.projects[item.Placement.Project]
	if !known {
		projectErr = fieldpath.InTemplate("spec.project").Wrap(checkProject(ctx, v.installation, item.Placement.Project))
		v.projects[item.Placement.Project] = projectErr
	}
	if err := mostCertain(projectErr, checkDestination(item.Placement.Destination, v.Destinations, v.destinationsErr)); err != nil {
		item = new(*item)
		item.fail(appsetstatus.ResourcesApplied, err, appsetstatus.ReasonAPIUnavailable)
	}
	return item
}

// ValidateAll is [Validator.Validate] for each item.
func (v *Validator) ValidateAll(ctx context.Context, items []*Item) []*Item {
	validated := make([]*Item, len(items))
	for i, item := range items {
		validated[i] = v.Validate(ctx, item)
	}
	return validated
}

// mostCertain prefers a failure to something that could not be checked.
func mostCertain(first, second error) error {
	if first == nil || second != nil && errors.Is(first, argo.ErrNotChecked) && !errors.Is(second, argo.ErrNotChecked) {
		return second
	}
	return first
}

// checkDestination takes the known destinations, or the failure to list them.
func checkDestination(destination argo.Destination, known *argo.Destinations, listErr error) error {
	whole := fieldpath.InTemplate("spec.destination")
	switch err := destination.Check(); {
	case err != nil:
		return whole.Wrap(err)
	case listErr != nil:
		return whole.Wrap(fmt.Errorf("spec.destination: %w", listErr))
	case destination.Name != "":
		return fieldpath.InTemplate("spec.destination.name").Wrap(known.Check(destination))
	default:
		return fieldpath.InTemplate("spec.destination.server").Wrap(known.Check(destination))
	}
}

func checkProject(ctx context.Context, installation argo.Installation, name string) error {
	if name == "" {
		return appsetstatus.Errorf(appsetstatus.ReasonProjectNotFound, "spec.project is empty")
	}
	_, err := installation.Project(ctx, name)
	switch {
	case apierrors.IsNotFound(err):
		return appsetstatus.Errorf(appsetstatus.ReasonProjectNotFound, "spec.project: no AppProject %q in namespace %s", name, installation.Namespace)
	case err != nil:
		return fmt.Errorf("spec.project: %w", err)
	}
	return nil
}

func validateName(app *argo.Application) error {
	switch {
	case app.Name == "":
		return appsetstatus.Errorf(appsetstatus.ReasonInvalidName, "metadata.name is empty")
	case len(app.Name) > validation.DNS1123SubdomainMaxLength:
		return appsetstatus.Errorf(appsetstatus.ReasonInvalidName,
			"metadata.name has %d characters; the most is %d", len(app.Name), validation.DNS1123SubdomainMaxLength)
	case len(validation.IsDNS1123Subdomain(app.Name)) > 0:
		return appsetstatus.Errorf(appsetstatus.ReasonInvalidName,
			"metadata.name: %q must consist of lower-case letters, digits, '-' and '.', and start and end with a letter or digit", app.Name)
	}
	return nil
}

// validateMetadata refuses what the API server would, which spares a request and lets the offline check agree.
func validateMetadata(app *argo.Application) error {
	if err := validateName(app); err != nil {
		return namePlace.Wrap(err)
	}
	metadata := field.NewPath("metadata")
	problems := slices.Concat(
		metavalidation.ValidateLabels(app.Labels, metadata.Child("labels")),
		apivalidation.ValidateAnnotations(app.Annotations, metadata.Child("annotations")),
		apivalidation.ValidateFinalizers(app.Finalizers, metadata.Child("finalizers")),
	)
	if len(problems) == 0 {
		return nil
	}
	// They come in map order.
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	messages := make([]string, len(problems))
	for i, problem := range problems {
		messages[i], _, _ = strings.Cut(problem.Error(), " (e.g. ")
	}
	return fieldpath.InTemplate(problems[0].Field).Wrap(appsetstatus.Errorf(appsetstatus.ReasonRejected, "%s", strings.Join(messages, "; ")))
}
