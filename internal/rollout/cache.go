package rollout

import (
	"k8s.io/utils/ptr"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Cache keeps the members of the last decision, whose Applications must not be changed in place. The zero value is ready
// to use, by one goroutine at a time.
type Cache struct {
	members []member
	byName  map[string]int
	// order is nil until it is asked for, and once a member has another place.
	order *order
	// grants are by what they name, and nil until they are asked for.
	grants map[string]*Grant
}

// load takes the members for a new decision, and decodes only the Applications that have changed.
func (c *Cache) load(s Strategy, in *Input) {
	given := in.Members
	members, byName := make([]member, 0, len(given)), make(map[string]int, len(given))
	for i := range given {
		if given[i].takesPart() {
			byName[given[i].Name] = len(members)
			members = append(members, newMember(s, in, i, c.find(given[i].Name)))
		}
	}
	*c = Cache{members: members, byName: byName}
}

// replace reports false if the members would not be the same ones.
func (c *Cache) replace(s Strategy, in *Input) bool {
	given := in.Members
	for i := range given {
		last := c.find(given[i].Name)
		if last == nil || !given[i].takesPart() {
			return false
		}
		next := newMember(s, in, i, last)
		if !samePlace(s, last, &next) {
			c.order = nil
		}
		*last = next
	}
	return true
}

func samePlace(s Strategy, a, b *member) bool {
	return a.Lane == b.Lane && a.LaneUnknown == b.LaneUnknown && ptr.Equal(a.group, b.group) && a.unplaced(s) == b.unplaced(s)
}

func (c *Cache) find(name string) *member {
	if i, found := c.byName[name]; found {
		return &c.members[i]
	}
	return nil
}

func (m *Member) takesPart() bool { return m.Rendered != nil || m.Failed }

func newMember(s Strategy, in *Input, index int, last *member) member {
	m := member{Member: in.Members[index], inputIndex: index}
	if last != nil && last.Rendered == m.Rendered {
		m.template = last.template
	} else {
		m.template = readTemplate(m.Rendered)
	}
	if last != nil && sameVersion(last.Live, m.Live) {
		m.observed = last.observed
	} else {
		m.observed = observe(m.Live)
	}
	if s.releases {
		m.releasePosition = m.locateInReleases(s, in, last)
		m.syncDigest = m.digestLastSync()
		if last != nil && last.Previous != nil && m.Previous != nil && last.Previous.Release == m.Previous.Release &&
			last.Live != nil && m.Live != nil && last.Live.UID == m.Live.UID {
			m.lastFinished = last.state.Finished
		}
	}
	m.place(s)
	return m
}

func sameVersion(a, b *argo.Application) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	// What the hooks show can change the phase of one version.
	return a.ResourceVersion != "" && a.ResourceVersion == b.ResourceVersion && a.UID == b.UID && operationPhase(a) == operationPhase(b)
}

func operationPhase(app *argo.Application) string {
	if state := app.Status.OperationState; state != nil {
		return state.Phase
	}
	return ""
}
