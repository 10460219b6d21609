package rollout

import (
	"encoding/json"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// releasePosition is where an Application's spec is among the releases.
type releasePosition struct {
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

// locateInReleases reuses the last position while only the status of a pinned Application has changed.
func (m *member) locateInReleases(s Strategy, in *Input, last *member) *releasePosition {
	unchanged := last != nil && last.releasePosition != nil && last.current != nil && m.Live != nil && !m.Adopted &&
		last.specDigest == m.specDigest && sameOverlay(last.Live, m.Live) && !last.standstill.Repins
	if unchanged && slices.Equal(last.history, in.History) {
		return last.releasePosition
	}
	p := &releasePosition{}
	if unchanged && last.current == versionByID(in.History, m.Name, last.pinning.Release) {
		*p = *last.releasePosition
	} else if m.Live != nil {
		p.readLive(m, in.History)
	}
	p.history, p.versions, p.equal = in.History, make([]*release.Version, len(in.History)), nil
	for i, r := range in.History {
		v := r.Fresh(m.Name)
		if p.versions[i] = v; v != nil && m.Live != nil && v.Number > p.number && p.deploysAlready(v, s) {
			p.equal = v
		}
	}
	return p
}

// readLive finds the version that the Application has, and what keeps it there.
func (p *releasePosition) readLive(m *member, history release.History) {
	p.pinning, p.unpinned = m.Live.Pinning(), m.Live.Resumed().Unpinned().Spec
	p.unpinnedDigest = digest(string(p.unpinned))
	p.standstill = &Target{Spec: p.unpinned, Pinning: argo.Pinning{Pins: slices.Clip(p.pinning.Pins)}}
	if !m.Adopted {
		p.number, p.standstill.Pinning.Release = release.NumberOf(p.pinning.Release), p.pinning.Release
		p.current = versionByID(history, m.Name, p.pinning.Release)
	}
	if p.current != nil {
		p.standstill.Spec = p.current.Spec
		p.standstill.Pinning.Pins = append(p.standstill.Pinning.Pins, p.current.Pins...)
	} else {
		p.pinWhatIsDeployed(m)
	}
	p.standstill.Repins = !m.Live.Has(p.standstill.Pinning)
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
func (p *releasePosition) pinWhatIsDeployed(m *member) {
	sources := argo.SourcesOf(p.unpinned)
	deployed, known := m.deployedAt(sources)
	unpinned := false
	for i, source := range sources.List {
		switch {
		case !source.Moves() || p.standstill.Pinning.Pins.Of(source.Reference) != "":
		case known && i < len(deployed):
			p.standstill.Pinning.Pins = append(p.standstill.Pinning.Pins, argo.Pin{Reference: source.Reference, Revision: deployed[i]})
		default:
			unpinned = true
		}
	}
	// Where automated sync is off, the spec may have been waiting for its turn.
	if unpinned || !known && p.number == 0 && !m.livePolicy.IsAutomated() {
		p.standstill.Stop = argo.StopForRollout
	}
}

// deployedAt returns the revisions to which Argo CD would start no sync of the present spec.
func (m *member) deployedAt(sources argo.Sources) (revisions []string, known bool) {
	switch {
	case !m.Current || m.ComparisonFailed:
		return nil, false
	case sources.Hydrated:
		return []string{m.Live.Status.Hydration().DrySHA}, synced(m.Live) && m.Live.Status.Hydration().DrySHA != ""
	case synced(m.Live):
		return m.Revisions, true
	case !m.LastSyncTarget.HasPresentSources():
		return nil, false
	}
	return m.SyncedRevisions(), m.SyncedRevisions() != nil
}

// deploysAlready reports whether a version would change no more than the number on the Application.
func (p *releasePosition) deploysAlready(v *release.Version, s Strategy) bool {
	if p.current != nil && p.current.Digest == v.Digest {
		return true
	}
	moves := func(pin argo.Pin) bool { return p.standstill.Pinning.Pins.Of(pin.Reference) != pin.Revision }
	return p.standstill.Stop == "" && !slices.ContainsFunc(v.Pins, moves) && p.hasSpecOf(v, s)
}

// hasSpecOf reports whether a version would change only the pins.
func (p *releasePosition) hasSpecOf(v *release.Version, s Strategy) bool {
	switch {
	case slices.Equal(p.standstill.Spec, v.Spec):
		return true
	case p.current != nil:
		return false
	}
	// A rollout without releases has turned automated sync off.
	mask := `{"syncPolicy":{"automated":{"enabled":false}}}`
	if s.rolling() {
		mask = `{"syncPolicy":{"automated":{"enabled":false,"prune":null,"selfHeal":null}}}`
	}
	ours, _ := jsonpatch.MergePatch(p.unpinned, []byte(mask)) // Both specs are JSON objects.
	theirs, _ := jsonpatch.MergePatch(v.Spec, []byte(mask))
	return argo.SpecShape.Equivalent(ours, theirs)
}

// lastIndexOf returns the index of the newest release that has the version with a number, or -1.
func (p *releasePosition) lastIndexOf(number int) int {
	for i, v := range slices.Backward(p.versions) {
		if v != nil && v.Number == number {
			return i
		}
	}
	return -1
}

// isBehind reports whether a release has a later version for it.
func (p *releasePosition) isBehind(index int) bool {
	return index >= 0 && p.versions[index] != nil && p.versions[index].Number > p.number
}
