package check

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
	"github.com/appsetstatus/appsetstatus/internal/check/shape"
)

// setInput is the manifest of a set, and what the API server would say about it.
type setInput struct {
	manifest *manifest.Object
	set      *argo.ApplicationSet
	findings []Finding
	// malformed means that running it would only repeat the findings for each row.
	malformed bool
	// fromDefaults marks the set of a chart that was given no values, whose URLs may be placeholders.
	fromDefaults bool
}

func newSetInput(object *manifest.Object, allowUnknownFields bool) *setInput {
	input := &setInput{manifest: object, set: &argo.ApplicationSet{}}
	var document any
	_ = json.Unmarshal(object.JSON, &document) // The manifest was made from valid JSON.
	for _, problem := range shape.Check(document) {
		severity := SeverityError
		if problem.Fault == shape.UnknownField && allowUnknownFields {
			severity = SeverityWarning
		}
		input.reportAt(severity, problem.Path, problem.Path+": "+problem.Message)
		input.malformed = input.malformed || problem.Fault == shape.WrongValue
	}
	// The status of an exported set is not ours to read.
	wanted := struct {
		Metadata any `json:"metadata"`
		Spec     any `json:"spec"`
	}{&input.set.ObjectMeta, &input.set.Spec}
	if err := json.Unmarshal(object.JSON, &wanted); err != nil && !input.malformed {
		input.reportAt(SeverityError, "metadata", "metadata: "+err.Error())
		input.malformed = true
	}
	if !input.malformed {
		input.validateMetadata()
		input.validateAnnotations()
	}
	input.malformed = input.malformed || len(input.set.Spec) == 0
	return input
}

func (s *setInput) validateMetadata() {
	metadata := s.set.ObjectMeta
	metadata.Namespace = cmp.Or(metadata.Namespace, defaultNamespace)
	metadata.ManagedFields = nil
	problems := apivalidation.ValidateObjectMeta(&metadata, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	for _, problem := range problems {
		message, _, _ := strings.Cut(problem.Error(), " (e.g. ")
		s.reportAt(SeverityError, problem.Field, message)
	}
}

// reportAt adds a finding about a field, or about the whole set if the path is empty.
func (s *setInput) reportAt(severity Severity, path, message string) {
	s.findings = append(s.findings, Finding{Severity: severity, Location: locate(s.manifest, path), Message: message})
}

// failAt is reportAt for an error that the controller would record under a reason.
func (s *setInput) failAt(reason appsetstatus.Reason, path, message string) {
	s.findings = append(s.findings, Finding{Severity: SeverityError, Location: locate(s.manifest, path), Reason: reason, Message: message})
}

func (s *setInput) key() string { return s.set.Namespace + "/" + s.set.Name }
