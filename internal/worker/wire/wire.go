// Package wire has the forms in which Applications, sets and errors pass between a worker and its parent.
package wire

import (
	"bytes"
	"errors"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

// Application is the part of one that a set decides.
type Application struct {
	Namespace, Name     string
	Labels, Annotations map[string]string
	Finalizers          []string
	Spec, Operation     []byte
}

// FromApplication shares memory with its argument.
func FromApplication(app *argo.Application) *Application {
	return &Application{
		Namespace: app.Namespace, Name: app.Name, Labels: app.Labels, Annotations: app.Annotations, Finalizers: app.Finalizers,
		Spec: app.Spec, Operation: app.Operation,
	}
}

var applicationType = metav1.TypeMeta{APIVersion: argo.GroupVersion.String(), Kind: "Application"}

// Object shares memory with the receiver.
func (a *Application) Object() *argo.Application {
	return &argo.Application{
		TypeMeta:   applicationType,
		ObjectMeta: metav1.ObjectMeta{Namespace: a.Namespace, Name: a.Name, Labels: a.Labels, Annotations: a.Annotations, Finalizers: a.Finalizers},
		Spec:       a.Spec, Operation: a.Operation,
	}
}

// Bytes is about the memory that it takes.
func (a *Application) Bytes() int {
	const mapEntry, listItem = 64, 16
	total := len(a.Name) + len(a.Spec) + len(a.Operation)
	for _, entries := range [...]map[string]string{a.Labels, a.Annotations} {
		for key, value := range entries {
			total += mapEntry + len(key) + len(value)
		}
	}
	for _, finalizer := range a.Finalizers {
		total += listItem + len(finalizer)
	}
	return total
}

// Set is the part of one that its Applications depend on.
type Set struct {
	Namespace, Name string
	Annotations     map[string]string
	Spec            []byte
}

// FromSet shares memory with its argument.
func FromSet(set *argo.ApplicationSet) Set {
	return Set{Namespace: set.Namespace, Name: set.Name, Annotations: argo.LastingAnnotations(set), Spec: set.Spec}
}

// Equal reports whether two versions of a set render alike.
func (s Set) Equal(other Set) bool {
	return s.Namespace == other.Namespace && s.Name == other.Name && maps.Equal(s.Annotations, other.Annotations) && bytes.Equal(s.Spec, other.Spec)
}

// Object returns the set and its spec, which the parent has parsed before.
func (s Set) Object() (*argo.ApplicationSet, *argo.SetSpec) {
	set := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name, Annotations: s.Annotations}, Spec: s.Spec}
	spec, err := set.ParseSpec()
	if err != nil {
		panic(err)
	}
	return set, spec
}

// JobKey names one kind of work on one version of a set.
func JobKey(kind string, set *argo.ApplicationSet) string {
	return fmt.Sprint(kind, " ", set.Namespace, " ", set.Name, " ", set.UID, " ", set.Generation)
}

// Error keeps an error's message, reason and place, and whether it wraps argo.ErrNotChecked.
type Error struct {
	Message    string
	Reason     appsetstatus.Reason
	NotChecked bool
	Place      fieldpath.Place
}

// FromError returns nil for nil.
func FromError(err error) *Error {
	if err == nil {
		return nil
	}
	state := appsetstatus.FailedWith(err, "")
	return &Error{Message: state.Message, Reason: state.Reason, NotChecked: errors.Is(err, argo.ErrNotChecked), Place: fieldpath.Of(err)}
}

// Err returns nil for nil.
func (e *Error) Err() error {
	if e == nil {
		return nil
	}
	restored := restoredError{message: e.Message}
	if e.Reason != "" {
		restored.causes = append(restored.causes, &appsetstatus.Error{Reason: e.Reason, Message: e.Message})
	}
	if e.NotChecked {
		restored.causes = append(restored.causes, argo.ErrNotChecked)
	}
	return e.Place.Wrap(&restored)
}

type restoredError struct {
	message string
	causes  []error
}

func (e *restoredError) Error() string { return e.message }

func (e *restoredError) Unwrap() []error { return e.causes }
