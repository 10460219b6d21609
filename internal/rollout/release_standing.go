package rollout

import (
	"encoding/json"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// standing is where an Application's spec is among the releases.
type standing struct {
	// versions has what each release has for it, or nil.
	versions []*release.Version
	pinning  argo.Pinning
	// number is that of the version that it was given, which is current unless it is lost.
	number  int
	current *release.Version
	// equal is the newest later version that would deploy nothing new, or nil.
	equal *release.Version
	// unpinned is the live spec without what the controller lays over it.
	unpinned       json.RawMessage
	unpinnedDigest string
	standstill     *Target

	// history is what it was worked out from.
	history release.History
}

// stand reuses the last standing while only the status of a pinned Application has changed.
func (m *member) stand(s Strategy, in *Input, last *member) *standing {
	unchanged := last != nil && last.standing != nil && last.current != nil && m.Live != nil && !m.Adopted &&
		last.specDigest == m.specDigest && sameOverlay(last.Live, m.Live) && !last.standstill.Repins
	if unchanged && slices.Equal(last.history, in.History) {
		return last.standing
	}
	st := &standing{}
	if unchanged && last.current == versionByID(in.History, m.Name, last.pinning.Release) {
		*st = *last.standing
	} else if m.Live != nil {
		st.readLive(m, in.History)
	}
	st.history, st.versions, st.equal = in.History, make([]*release.Version, len(in.History)), nil
	for i, r := range in.History {
		v := r.Fresh(m.Name)
		if st.versions[i] = v; v != nil && m.Live != nil && v.Number > st.number && st.deploysAlready(v, s) {
			st.equal = v
		}
	}
	return st
}

// readLive finds the version that the Application has, and what keeps it there.
func (st *standing) readLive(m *member, history release.History) {
	st.pinning, st.unpinned = m.Live.Pinning(), m.Live.Resumed().Unpinned().Spec
	st.unpinnedDigest = digest(string(st.unpinned))
	st.standstill = &Target{Spec: st.unpinned, Pinning: argo.Pinning{Pins: slices.Clip(st.pinning.Pins)}}
	if !m.Adopted {
		st.number, st.standstill.Pinning.Release = release.NumberOf(st.pinning.Release), st.pinning.Release
		st.current = versionByID(history, m.Name, st.pinning.Release)
	}
	if st.current != nil {
		st.standstill.Spec = st.current.Spec
		st.standstill.Pinning.Pins = append(st.standstill.Pinning.Pins, st.current.Pins...)
	} else {
		st.pinWhatIsDeployed(m)
	}
	st.standstill.Repins = !m.Live.Has(st.standstill.Pinning)
}

func sameOverlay(a, b *argo.Application) bool {
	return a.StoppedFor() == b.StoppedFor() && !slices.ContainsFunc(argo.PinAnnotations, func(key string) bool { return a.Annotations[key] != b.Annotations[key] })
}

func versionByID(history release.History, name, id string) *release.Version {
	if v := history.Version(name, release.NumberOf(id)); v != nil && v.ID() == id {
		return v
	}
	return nil
}

// pinWhatIsDeployed is for an Application that no known release has given its spec. If there is no telling what it has
// deployed, automated sync stays off until one does.
func (st *standing) pinWhatIsDeployed(m *member) {
	sources := argo.SourcesOf(st.unpinned)
	deployed, known := m.deployedAt(sources)
	unpinned := false
	for i, source := range sources.List {
		switch {
		case !source.Moves() || st.standstill.Pinning.Pins.Of(source.Reference) != "":
		case known && i < len(deployed):
			st.standstill.Pinning.Pins = append(st.standstill.Pinning.Pins, argo.Pin{Reference: source.Reference, Revision: deployed[i]})
		default:
			unpinned = true
		}
	}
	// Where automated sync is off, the spec may have been waiting for its turn.
	if unpinned || !known && st.number == 0 && !m.livePolicy.IsAutomated() {
		st.standstill.Stop = argo.StopForRollout
	}
}

// deployedAt returns the revisions to which Argo CD would start no sync of the present spec.
func (m *member) deployedAt(sources argo.Sources) (revisions []string, known bool) {
	switch {
	case !m.Current || m.ComparisonFailed:
		return nil, false
	case sources.Hydrated:
		return []string{m.Live.Status.DryCommit()}, synced(m.Live) && m.Live.Status.DryCommit() != ""
	case synced(m.Live):
		return m.Revisions, true
	case !m.LastSyncTarget.HasPresentSources():
		return nil, false
	}
	return m.SyncedRevisions(), m.SyncedRevisions() != nil
}

// deploysAlready reports whether a version would change no more than the number on the Application.
func (st *standing) deploysAlready(v *release.Version, s Strategy) bool {
	if st.current != nil && st.current.Digest == v.Digest {
		return true
	}
	moves := func(pin argo.Pin) bool { return st.standstill.Pinning.Pins.Of(pin.Reference) != pin.Revision }
	return st.standstill.Stop == "" && !slices.ContainsFunc(v.Pins, moves) && st.hasSpecOf(v, s)
}

// hasSpecOf reports whether a version would change only the pins.
func (st *standing) hasSpecOf(v *release.Version, s Strategy) bool {
	switch {
	case slices.Equal(st.standstill.Spec, v.Spec):
		return true
	case st.current != nil:
		return false
	}
	// A rollout without releases has turned automated sync off.
	mask := `{"syncPolicy":{"automated":{"enabled":false}}}`
	if s.rolling() {
		mask = `{"syncPolicy":{"automated":{"enabled":false,"prune":null,"selfHeal":null}}}`
	}
	ours, _ := jsonpatch.MergePatch(st.unpinned, []byte(mask)) // Both specs are JSON objects.
	theirs, _ := jsonpatch.MergePatch(v.Spec, []byte(mask))
	return argo.SpecShape.Equivalent(ours, theirs)
}

// lastIndexOf returns the index of the newest release that has the version with a number, or -1.
func (st *standing) lastIndexOf(number int) int {
	for i, v := range slices.Backward(st.versions) {
		if v != nil && v.Number == number {
			return i
		}
	}
	return -1
}

// isBehind reports whether a release has a later version for it.
func (st *standing) isBehind(index int) bool {
	return index >= 0 && st.versions[index] != nil && st.versions[index].Number > st.number
}
