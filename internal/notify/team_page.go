package notify

import (
	"net/url"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// teamPage returns the path of a page in Argo CD that shows an entry's failure and needs no right on the set: that of its
// Application, else the Events of its project, which may be nil. It is empty for a recipient of the whole set.
func (d *decider) teamPage(to recipient, name string, project *argo.AppProject) string {
	switch {
	case d.audienceOf(subscriptionSources{})[to] != 0:
		return ""
	case d.set.Owns(d.application(name)):
		return "/applications/" + url.PathEscape(d.set.Namespace) + "/" + url.PathEscape(name)
	case project != nil:
		return "/settings/projects/" + url.PathEscape(project.Name) + "?tab=events"
	default:
		return ""
	}
}

// projectAt returns the project of the row with an origin, or nil.
func (d *decider) projectAt(origin string) *argo.AppProject {
	for _, item := range d.desired.Items {
		if item.Origin == origin {
			sources, _ := d.subscriptionSourcesOf(&subject{item: item})
			return sources.project
		}
	}
	return nil
}
