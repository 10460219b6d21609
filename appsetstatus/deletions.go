package appsetstatus

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
)

// Deletion is what must be remembered of an Application that is no longer generated.
type Deletion struct {
	// Why its deletion needs a confirmation. A hold ends only when the Application is confirmed or generated again.
	Hold Hold `json:"hold,omitempty"`
	// Whether a person has confirmed its deletion.
	Confirmed bool `json:"confirmed,omitempty"`
	// Written only by an earlier release, for a deletion that was confirmed or needed no confirmation.
	Released bool `json:"released,omitempty"`
	// How many Applications the set had before this one stopped being generated. A share is of these.
	Among int `json:"among,omitempty"`
}

// Hold says why a deletion needs a confirmation.
type Hold string

// The holds.
const (
	// HoldUnverified means that the controller has no record of generating the Application.
	HoldUnverified Hold = "Unverified"
	// HoldOverLimit means that it was one of more deletions than the set allows.
	HoldOverLimit Hold = "OverLimit"
	// HoldListed means that it joined a list that was already waiting for a confirmation.
	HoldListed Hold = "Listed"
	// HoldEmptyGenerator means that the set had a generator without a kind, as the API server leaves of a misspelt one.
	HoldEmptyGenerator Hold = "EmptyGenerator"
	// HoldMayBeMoved means that another set may be meant to take it over, and cannot.
	HoldMayBeMoved Hold = "MayBeMoved"
)

// DeletionCount is the Applications that were deleted in one minute without a confirmation.
// +kubebuilder:object:generate=true
type DeletionCount struct {
	Minute metav1.Time `json:"minute"`
	Count  int         `json:"count"`
	// How many Applications the set had before.
	Among int `json:"among"`
}

// DeletionDigest identifies a list of Application names, in whatever order it is given.
func DeletionDigest(names []string) string {
	return fingerprint.Hex(strings.Join(slices.Sorted(slices.Values(names)), "\n"), 16)
}
