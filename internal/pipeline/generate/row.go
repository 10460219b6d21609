package generate

import (
	"encoding/json"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

// Request asks for the rows of one set.
type Request struct {
	Set  *argo.ApplicationSet
	Spec *argo.SetSpec
	// ReadAfter rules out cached answers of Git and other services that were asked for before it.
	ReadAfter time.Time
	// Pairs lets the rows of a matrix come as pairs, for a caller that needs only few of them joined.
	Pairs bool
}

// Result has the rows of every generator, failed ones included, in a stable order.
type Result struct {
	Rows []Row
	// Templates are the distinct generator templates; Templates[0] is nil, for generators without one.
	Templates []json.RawMessage
	Summary

	goTemplate bool
}

// Summary is what a [Result] says about the set as a whole.
type Summary struct {
	Sources []appsetstatus.Source
	// Commits is empty unless the set asks for commit statuses.
	Commits []Commit
	// Warnings are those that belong to no single row.
	Warnings []fieldpath.Warning
	// PollAfter is how soon to ask the sources again; zero is never.
	PollAfter time.Duration
	// UsesClusters reports whether a change of a cluster Secret can change the rows.
	UsesClusters bool
	// Volatile says that a template in a generator uses time or chance, so the same answers may give other rows.
	Volatile bool
}

// Joined returns a row as it is, unless it is a pair. Joining one can fail.
func (r *Result) Joined(row *Row) Row {
	if row.First == nil {
		return *row
	}
	joined := join(r.goTemplate, row.First, row.Second)
	joined.Template = row.Template
	return joined
}

// Row is one set of parameters, or the failure that hides an unknown number of them.
type Row struct {
	// Origin is unique in the set and the same in every reading:
	//
	//	generators[0].list.elements[1]
	//	generators[0].git.files[apps/cart.yaml]        and then [2] for an item of a list in the file
	//	generators[0].matrix.git.directories[apps/cart] + clusters[prod]
	//	generators[0].merge.clusters[prod]             the row of the first child
	//
	// A failure has the origin that [Covers] all rows that it may hide, such as generators[0].git.
	Origin string
	// Params may share nested values with other rows and with caches, and must not be changed. A failure has those
	// that are known, if any.
	Params map[string]any
	// Template is an index into Result.Templates.
	Template int
	Warnings []Warning
	// Err holds an *appsetstatus.Error or argo.ErrNotChecked, and the place of a Git file that is at fault.
	Err error
	// First and Second are nil unless it is a pair, which has nothing else but Template. See [Result.Joined].
	First, Second *Row

	commits []*Commit
	// checkouts are the Git revisions that its parameters came from.
	checkouts []*checkout
}

// Warning is something in a row that is probably a mistake.
type Warning struct {
	Message string
	// Number, unless it is zero, limits the warning to Applications that hold it as it is printed.
	Number Number
	Place  fieldpath.Place
}
