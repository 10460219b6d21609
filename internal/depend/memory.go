package depend

import (
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Memory keeps what was decoded from the Applications of an [Upstream]. The zero Memory is ready to use.
type Memory struct{ byName map[string]decoded }

type decoded struct {
	app         *argo.Application
	destination argo.Destination
	heads       []rollout.Head
}

// limitTo starts over once half of what it has may be of Applications that are gone.
func (m *Memory) limitTo(applications int) {
	if m.byName == nil || len(m.byName) > 2*applications {
		m.byName = make(map[string]decoded, applications)
	}
}

func (m *Memory) decode(app *argo.Application) decoded {
	known := m.byName[app.Name]
	if known.app != app {
		placement, _ := app.Placement() // The API server has checked the types.
		known = decoded{app, placement.Destination, rollout.HeadsOf(app)}
		m.byName[app.Name] = known
	}
	return known
}
