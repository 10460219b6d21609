package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Input is all that a plan depends on, as plain data.
type Input struct {
	Set      *argo.ApplicationSet
	Spec     *argo.SetSpec
	Items    []*pipeline.Item
	Strategy rollout.Strategy
	// Live has the Applications that the set owns or wants, and their predecessors.
	Live map[string]*argo.Application
	// Diffs has the items that differ from their live Applications, by name. See [Input.Compare].
	Diffs    map[string]Diff
	Previous Previous
	// Failures has the last write of each Application, where that failed.
	Failures map[string]Failure
	Policy   Policy
	Guard    Guard
	// Halt forbids every write while anything fails to generate or render.
	Halt  bool
	Stamp Stamp
	Now   time.Time

	// Only a rollout or a move needs the rest, and each may be zero.
	Controls     Controls
	Destinations *argo.Destinations
	// Health has the verdict on each live Application.
	Health map[string]appsetstatus.State
	// Windows has the sync windows of each project.
	Windows   map[string][]argo.SyncWindow
	Upstreams depend.Upstreams
	Releases
	// Claims are those of other sets, by the name of the claimed Application.
	Claims depend.Claims
	// Search is nil if no other set can have a bearing. No deletion waits for a successor then.
	Search *depend.Search
	// Dependents names an Application of a dependent set on each cluster, by its server.
	Dependents map[string]string
}

// Diff is how a live Application differs from the wanted one, or why that is not known.
type Diff struct {
	diff.Change
	Err error
}

// Compare fills in Diffs, once the items and the live Applications are there.
func (in *Input) Compare(compare diff.Func) {
	in.Diffs = map[string]Diff{}
	for _, item := range in.Items {
		live := in.Live[item.Name]
		if !item.Valid() || !in.mayWrite(live) {
			continue
		}
		if change, err := compare(live, item.Prepared); change.Patch != nil || err != nil {
			in.Diffs[item.Name] = Diff{change, err}
		}
	}
}

// mayWrite reports whether an Application exists, and the set owns it or may adopt it.
func (in *Input) mayWrite(live *argo.Application) bool {
	return live != nil && live.Unreadable == "" && live.DeletionTimestamp == nil && (in.Set.Owns(live) || metav1.GetControllerOfNoCopy(live) == nil)
}
