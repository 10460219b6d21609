package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
)

// successorSearch looks at the other sets and at the parent, for a set whose Applications may be moving.
type successorSearch struct {
	*Options
	// served returns nil for a set that this controller does not serve.
	served    func(client.ObjectKey) *setReconciler
	interests *interests

	// generations has those of the sets that the last search saw.
	generations map[string]int64
	refreshed   map[depend.Refresh]bool
	// waits and handedOver are those of the last plan.
	waits      map[string]plan.SuccessorWait
	handedOver map[string]bool
}

// addTo gives a plan the claims of the other sets, and what they may yet claim. Most plans need neither.
func (s *successorSearch) addTo(ctx context.Context, pass passInput, in *plan.Input) error {
	unwanted, owners := map[string]*argo.Application{}, map[string]bool{}
	for name, app := range in.Live {
		if owner := argo.OwnerName(app); owner != pass.set.Name && owner != "" {
			owners[owner] = true
		} else if owner != "" && app.DeletionTimestamp == nil && pass.rendering.Item(name) == nil {
			unwanted[name] = app
		}
	}
	in.Previous.SuccessorWaits, in.Previous.HandedOver = s.waits, s.handedOver
	if len(unwanted)+len(owners) == 0 {
		s.refreshed = nil
		return nil
	}
	others, err := s.otherSets(ctx, pass.set)
	if err != nil {
		return err
	}
	s.interests.add(pass.set, anyStatusReport)
	statusErr := publish.ReadStatusReports(ctx, s.API, others)
	parent, parentErr := s.parent(ctx, pass.set)
	search := depend.SearchInput{Set: pass.set, Sources: pass.rendering.Sources, Parent: parent, Refreshed: s.refreshed}
	wanted := takeoversOf(pass.set, unwanted)
	for _, other := range others {
		if len(unwanted) > 0 || owners[other.Name] {
			search.Peers = append(search.Peers, s.peer(other, wanted))
		}
	}
	for name := range unwanted {
		if entry := in.Previous.Entries[name]; entry != nil {
			search.Origins = append(search.Origins, entry.Origin)
		}
	}
	in.Search = new(depend.NewSearch(search))
	if statusErr != nil || parentErr != nil {
		log.FromContext(ctx).Info("Cannot tell whether Applications are moving", "reports", statusErr, "parent", parentErr)
		in.Search.Undecided, in.Search.Unreadable = "the other sets or the parent cannot be read", true
	}
	in.Claims = depend.ClaimsOn(pass.set, others)
	return nil
}

// otherSets returns those of the namespace that could take an Application, by name. They share memory with the cache.
func (s *successorSearch) otherSets(ctx context.Context, set *argo.ApplicationSet) (others []*argo.ApplicationSet, _ error) {
	var list argo.ApplicationSetList
	if err := s.Cache.List(ctx, &list, client.InNamespace(set.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("reading the other sets: %w", err)
	}
	s.generations = map[string]int64{}
	for i := range list.Items {
		other := &list.Items[i]
		s.generations[other.Name] = other.Generation
		if other.Name != set.Name && other.Unreadable == "" && other.DeletionTimestamp == nil {
			others = append(others, other)
		}
	}
	slices.SortFunc(others, func(a, b *argo.ApplicationSet) int { return strings.Compare(a.Name, b.Name) })
	return others, nil
}

// parent asks the API server, since the sync that changed the set may have begun a moment ago. It may return nil.
func (s *successorSearch) parent(ctx context.Context, set *argo.ApplicationSet) (*argo.Application, error) {
	key, parent := argo.ParentOf(set, s.Pipeline.Generator.Installation.Namespace), &argo.Application{}
	if key.Name == "" {
		return nil, nil
	}
	err := s.API.Get(ctx, key, parent)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return nil, nil // It belongs to another Argo CD, or the label is Helm's.
	} else if err != nil {
		return nil, err
	}
	return parent, nil
}

// takeovers finds the unwanted Application that a row of another set would take over.
type takeovers struct {
	set      string
	unwanted map[string]*argo.Application
	// reverted has the unwanted Applications by the set and the name that they moved from.
	reverted map[[2]string]string
}

func takeoversOf(set *argo.ApplicationSet, unwanted map[string]*argo.Application) takeovers {
	t := takeovers{set.Name, unwanted, map[[2]string]string{}}
	for name, app := range unwanted {
		if from, before, _ := plan.Predecessor(app); before != "" {
			t.reverted[[2]string{from, before}] = name
		}
	}
	return t
}

// by returns nothing for most rows. The rendered Application may be nil.
func (t takeovers) by(set, name string, rendered *argo.Application) string {
	if from, before, _ := plan.Predecessor(rendered); from == t.set && t.unwanted[before] != nil {
		return before
	}
	if t.unwanted[name] != nil {
		return name
	}
	return t.reverted[[2]string{set, name}]
}

// peer goes by the set's latest rendering where there is one, which may be ahead of its status.
func (s *successorSearch) peer(set *argo.ApplicationSet, takeovers takeovers) depend.Peer {
	peer, wants := depend.Peer{ApplicationSet: set, Served: s.Selects(set)}, map[string]bool{}
	for _, entry := range set.Status.Applications {
		if entry.Deletion == nil && appsetstatus.FindCondition(entry.Conditions, appsetstatus.ResourcesApplied).State().Status != metav1.ConditionTrue {
			wants[takeovers.by(set.Name, entry.Name, nil)] = true
		}
	}
	if served := s.served(client.ObjectKeyFromObject(set)); served != nil {
		progress := served.renderer.Progress()
		peer.Queued, peer.Running = progress.Queued, progress.Running
		for _, item := range progress.Items {
			wants[takeovers.by(set.Name, item.Name, item.Rendered)] = true
		}
	}
	delete(wants, "")
	peer.Wants = slices.Sorted(maps.Keys(wants))
	return peer
}

// remember keeps what the next plan needs of this one.
func (s *successorSearch) remember(made *plan.Plan) {
	s.waits, s.handedOver = made.SuccessorWaits, map[string]bool{}
	for _, name := range made.HandedOver {
		s.handedOver[name] = true
	}
}

// refresh asks those who have another commit to read the repository again, and reports whether it asked any. A request
// that fails is made again by the next pass.
func (s *successorSearch) refresh(ctx context.Context, set *argo.ApplicationSet, requests []depend.Refresh) (asked bool) {
	for _, request := range requests {
		var err error
		if request.Parent {
			err = s.Writer.Refresh(ctx, argo.ParentOf(set, s.Pipeline.Generator.Installation.Namespace))
		} else {
			err = publish.RequestRefresh(ctx, s.Publishing.API, client.ObjectKey{Namespace: set.Namespace, Name: request.Name}, s.Clock.Now())
		}
		if err != nil {
			log.FromContext(ctx).Info("Cannot ask for a refresh", "of", request.Name, "cause", err)
			return asked
		}
		if asked = true; s.refreshed == nil {
			s.refreshed = map[depend.Refresh]bool{}
		}
		s.refreshed[request] = true
	}
	return asked
}

// sawEverySet asks the API server whether a set has been made or edited since the last search.
func (s *successorSearch) sawEverySet(ctx context.Context, set *argo.ApplicationSet) (bool, error) {
	list := argo.SetMetadataList()
	if err := s.API.List(ctx, list, client.InNamespace(set.Namespace)); err != nil {
		return false, fmt.Errorf("reading the other sets before deleting: %w", err)
	}
	return !slices.ContainsFunc(list.Items, func(other metav1.PartialObjectMetadata) bool { return s.generations[other.Name] != other.Generation }), nil
}
