package notify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/argoproj/notifications-engine/pkg/services"
	"github.com/argoproj/notifications-engine/pkg/subscriptions"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
)

const (
	// These bound what one set can have sent, and the size of its record.
	maxRecipientsOfSet         = 500
	maxRecipientsOfApplication = 20
	maxRecipientBytes          = 256
)

// recipient is a service, and a channel or an address there.
type recipient services.Destination

func (r recipient) String() string { return r.Service + ":" + r.Recipient }

func (r recipient) compare(other recipient) int {
	return cmp.Or(cmp.Compare(r.Service, other.Service), cmp.Compare(r.Recipient, other.Recipient))
}

// audience has the triggers to which each recipient subscribes.
type audience map[recipient]trigger

// subscriptionSources is all that an audience depends on, besides the set.
type subscriptionSources struct {
	annotations, labels map[string]string
	project             *argo.AppProject
}

// subscriptionSourcesOf takes what was rendered, else what could be salvaged, else what the live Application has. It also reports
// whether that may have missed somebody.
func (d *decider) subscriptionSourcesOf(s *subject) (a subscriptionSources, incomplete bool) {
	var project string
	if rendered := s.item.Rendered; rendered != nil {
		a = subscriptionSources{annotations: rendered.Annotations, labels: rendered.Labels}
		if project = s.item.Placement.Project; project == "" {
			project = rendered.Placement().Project
		}
	} else {
		guess := s.item.Guess(s.live)
		a = subscriptionSources{annotations: guess.Subscriptions, labels: guess.Labels}
		project = guess.Project
		if s.live != nil {
			a.labels = labels.Merge(s.live.Labels, guess.Labels)
		}
		if s.live != nil && guess.Incomplete {
			a.annotations = labels.Merge(s.live.Annotations, guess.Subscriptions)
		}
		incomplete = s.live == nil && (guess.Incomplete || project == "")
	}
	if a.project = d.admittedProject(project); a.project == nil && s.live != nil {
		a.project = d.admittedProject(s.live.Placement().Project)
	}
	return a, incomplete
}

// admittedProject returns nil for a project that the set may not use, whose subscribers a tenant could otherwise write to.
func (d *decider) admittedProject(name string) *argo.AppProject {
	project, known := d.projects[name]
	if !known && name != "" {
		if project = d.project(name); project != nil && !project.AdmitsNamespace(d.set.Namespace) {
			project = nil
		}
		d.projects[name] = project
	}
	return project
}

// audienceOf works out each distinct audience once, since thousands of Applications may share it.
func (d *decider) audienceOf(a subscriptionSources) audience {
	var parts []string
	for key, value := range a.annotations {
		if strings.HasPrefix(key, apptemplate.SubscriptionPrefix) {
			parts = append(parts, key+"\x00"+value)
		}
	}
	var byDefault services.Destinations
	if len(d.settings.defaults.Subscriptions) > 0 {
		byDefault = d.settings.defaults.GetGlobalDestinations(labels.Merge(d.set.Labels, a.labels))
		parts = append(parts, fmt.Sprint(byDefault))
	}
	if a.project != nil {
		parts = append(parts, a.project.Name)
	}
	slices.Sort(parts)
	key := strings.Join(parts, "\x01")
	if known, ok := d.audiences[key]; ok {
		return known
	}
	// The order is that in which they count toward the limit.
	sources := []services.Destinations{byDefault, d.subscriptions(d.set.Annotations)}
	if a.project != nil {
		sources = append(sources, d.subscriptions(a.project.Annotations))
	}
	own := d.subscriptions(a.annotations)
	for name := range own {
		d.onApplications |= triggerNamed(name)
	}
	d.audiences[key] = audience{}
	for _, destinations := range append(sources, own) {
		d.subscribe(d.audiences[key], destinations)
	}
	return d.audiences[key]
}

// subscriptions gives the engine only the annotations that it can read. For any other it would repeat the recipients
// of the one before, in the order of a map.
func (d *decider) subscriptions(annotations map[string]string) services.Destinations {
	all := services.Destinations{}
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		value := annotations[key]
		isList := strings.HasPrefix(key, apptemplate.SubscriptionPrefix+"ptions")
		if isList && yaml.Unmarshal([]byte(value), new([]subscriptions.Subscription)) != nil {
			d.addProblem("the annotation %q is not a YAML list of triggers and destinations", key)
		} else if isList || strings.HasPrefix(key, apptemplate.SubscriptionPrefix+"be.") {
			defaults := &d.settings.defaults
			all.Merge(subscriptions.Annotations{key: value}.GetDestinations(defaults.DefaultTriggers, defaults.ServiceDefaultTriggers))
		}
	}
	return all
}

func (d *decider) subscribe(a audience, destinations services.Destinations) {
	for _, name := range slices.Sorted(maps.Keys(destinations)) {
		wanted := triggerNamed(name)
		if wanted == 0 {
			if strings.HasPrefix(name, triggerPrefix) {
				d.addProblem("there is no trigger %q; there are %s", name, strings.Join(triggerNames, ", "))
			}
			continue
		}
		for _, destination := range destinations[name] {
			switch to := recipient(destination); {
			case !d.usable(to):
			case a[to] == 0 && len(a) == maxRecipientsOfApplication:
				d.addProblem("an Application has more than %d recipients, and the rest are not told", maxRecipientsOfApplication)
			default:
				a[to] |= wanted
			}
		}
	}
}

func (d *decider) usable(to recipient) bool {
	service := d.settings.services[to.Service]
	if service == nil {
		d.addProblem("%s has no service %q", configMapName, to.Service)
		return false
	}
	malformed := len(to.Recipient) > maxRecipientBytes || strings.ContainsFunc(to.Recipient, unicode.IsControl)
	// The engine puts this one into the path of a URL as it is.
	leavesPath := service.kind == "newrelic" && strings.Trim(to.Recipient, "0123456789") != ""
	if malformed || leavesPath {
		d.addProblem("a recipient for the service %q is malformed", to.Service)
	}
	return !malformed && !leavesPath
}
