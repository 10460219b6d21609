package publish

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Owned has a set's Applications by name, and their sorted names.
type Owned struct {
	Applications map[string]*argo.Application
	Names        []string

	// paused has the names of those with a pause of their own.
	paused map[string]bool
}

// NewOwned has room for that many Applications.
func NewOwned(size int) Owned {
	return Owned{Applications: make(map[string]*argo.Application, size), paused: map[string]bool{}}
}

// Put adds or replaces an Application. Sort must follow the adding of one.
func (o *Owned) Put(app *argo.Application) {
	if o.Applications[app.Name] == nil {
		o.Names = append(o.Names, app.Name)
	}
	o.Applications[app.Name] = app
	if appsetstatus.Reasoned(app.Annotations[appsetstatus.AnnotationPaused]) == "" {
		delete(o.paused, app.Name)
	} else {
		o.paused[app.Name] = true
	}
}

// Sort puts the names that were added in their places.
func (o *Owned) Sort() { slices.Sort(o.Names) }
