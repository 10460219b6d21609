package depend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// Peer is another set of the namespace, with its last status wherever that is stored.
type Peer struct {
	*argo.ApplicationSet
	// The rest is known only of a set that this controller serves.
	Served bool
	// Queued says that its generators are about to run, and Running that they do.
	Queued, Running bool
	// Wants has those of the unwanted Applications that its latest rendering would take over.
	Wants []string
}

// SearchInput is what a set can see of the others.
type SearchInput struct {
	Set     *argo.ApplicationSet
	Sources []appsetstatus.Source
	// Origins are those of the Applications that it no longer generates.
	Origins []string
	// Parent deploys the set, and may be nil. Peers are sorted by name.
	Parent *argo.Application
	Peers  []Peer
	// Refreshed has the requests that were made already.
	Refreshed map[Refresh]bool
}

// Refresh asks a peer, or the parent, to read a repository again.
type Refresh struct {
	Name   string
	Parent bool
	// Commits are the two that differ. Each pair is asked about once.
	Commits [2]string
}

// Search says whether an Application may yet pass to or from another set. Each text, unless empty, says why.
type Search struct {
	// ParentSyncing lasts until the parent's sync ends, which may wait for this set.
	ParentSyncing string
	// Undecided is about a set that has to do with this one, and Busy about any other.
	Undecided, Busy string
	// Lagging has the peers whose status may be about to change, and Unapplied those that the parent is about to.
	Lagging, Unapplied map[string]bool
	Refreshes          []Refresh
	// Unreadable says that the other sets or the parent could not be read.
	Unreadable bool
}

type searcher struct {
	SearchInput
	Search
	parentSources []appsetstatus.Source
}

// NewSearch looks at the parent and at each peer.
func NewSearch(in SearchInput) Search {
	s := &searcher{SearchInput: in, Search: Search{Lagging: map[string]bool{}, Unapplied: map[string]bool{}}}
	if in.Parent != nil {
		s.lookAtParent()
	}
	for _, peer := range in.Peers {
		s.lookAt(peer)
	}
	return s.Search
}

func (s *searcher) lookAt(peer Peer) {
	shared, behind := s.compare(Refresh{Name: peer.Name}, peer.Status.Sources, s.Sources, true)
	sharedWithParent, behindParent := s.compare(Refresh{Name: peer.Name}, peer.Status.Sources, s.parentSources, false)
	_, refreshing := peer.Annotations[argo.AnnotationSetRefresh]
	lag := cmp.Or(behind, behindParent)
	switch {
	case peer.Status.ObservedGeneration != peer.Generation:
		lag = "has no status for its present spec"
	case refreshing || peer.Queued || peer.Running:
		lag = "is reading its sources"
	}
	s.Lagging[peer.Name] = lag != ""
	// The spec is decoded only where the status does not tell.
	var spec peerSpec
	if lag != "" || peer.Status.Summary.Failed > 0 {
		spec = s.readSpec(peer)
	}
	related := shared || sharedWithParent || spec.unread != "" || spec.namesSet

	undecided := s.unclaimed(peer)
	switch {
	case lag != "" && (related || peer.Served && !peer.Running):
		undecided = lag
	case lag != "":
		s.Busy = cmp.Or(s.Busy, fmt.Sprintf("the set %s %s", peer.Name, lag))
	case spec.unread != "" && hasUnknownRow(peer, func(string) bool { return true }):
		undecided = "cannot read " + spec.unread
	case related && hasUnknownRow(peer, func(origin string) bool { return spec.namesSet || spec.mayNameSet || s.hadFile(origin) }):
		undecided = "has an element that fails"
	}
	if undecided != "" {
		s.Undecided = cmp.Or(s.Undecided, fmt.Sprintf("the set %s %s", peer.Name, undecided))
	}
}

// compare reports whether the other reads one of the repositories, and says if it may have an older commit of one. Only
// between generators of one revision can the commits be expected to meet; otherwise one refresh is enough.
func (s *searcher) compare(other Refresh, theirs, ours []appsetstatus.Source, mustMeet bool) (shared bool, behind string) {
	for _, their := range theirs {
		for _, our := range ours {
			if !sameRepository(our.URL, their.URL) {
				continue
			}
			if shared = true; our.Commit == their.Commit {
				continue
			}
			other.Commits = [2]string{our.Commit, their.Commit}
			if !s.Refreshed[other] {
				s.Refreshes = append(s.Refreshes, other)
			}
			if !s.Refreshed[other] || mustMeet && our.Revision == their.Revision {
				behind = "has read another commit of " + their.URL
			}
		}
	}
	return shared, behind
}

// peerSpec is what a peer's spec has to do with our set.
type peerSpec struct {
	// unread is one of our repositories that the peer names but has not read.
	unread string
	// namesSet says that its moved-from names our set, and mayNameSet that this is up to each row.
	namesSet, mayNameSet bool
}

func (s *searcher) readSpec(peer Peer) (found peerSpec) {
	spec, err := peer.ParseSpec()
	if err != nil {
		return found
	}
	for _, url := range generate.OutlineOf(spec).Repositories {
		is := func(source appsetstatus.Source) bool { return sameRepository(source.URL, url) }
		if at := slices.IndexFunc(s.Sources, is); at >= 0 && !slices.ContainsFunc(peer.Status.Sources, is) {
			found.unread = s.Sources[at].URL
		}
	}
	set, _, crossesSets := strings.Cut(spec.TemplateMetadata().Annotations[appsetstatus.AnnotationMovedFrom], "/")
	found.namesSet = crossesSets && set == s.Set.Name
	found.mayNameSet = strings.Contains(set, "{{") || strings.Contains(spec.TemplatePatch, appsetstatus.AnnotationMovedFrom)
	return found
}

// unclaimed says if the peer wants more than its status claims.
func (s *searcher) unclaimed(peer Peer) string {
	claimed := map[string]bool{}
	for _, claim := range peer.Status.Claims {
		claimed[claim.Name] = claimed[claim.Name] || claim.Set == s.Set.Name
	}
	if claimed[""] {
		return "has more claims than it can list"
	}
	if at := slices.IndexFunc(peer.Wants, func(name string) bool { return !claimed[name] }); at >= 0 {
		return "is about to take over from " + peer.Wants[at]
	}
	return ""
}

// hadFile reports whether an origin has the name of a file that this set has lost.
func (s *searcher) hadFile(origin string) bool {
	name := generate.FileName(origin)
	return name != "" && slices.ContainsFunc(s.Origins, func(lost string) bool { return generate.FileName(lost) == name })
}

// hasUnknownRow reports whether a row of a matching origin has failed to generate or render.
func hasUnknownRow(peer Peer, matches func(origin string) bool) bool {
	return slices.ContainsFunc(peer.Status.Applications, func(entry appsetstatus.Entry) bool {
		return appsetstatus.FindCondition(entry.Conditions, appsetstatus.TemplateRendered).State().IsFalse() && matches(entry.Origin)
	})
}

func sameRepository(a, b string) bool { return a == b || git.SameRepository(a, b) }
