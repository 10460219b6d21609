package notify

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/argoproj/notifications-engine/pkg/services"
	"github.com/argoproj/notifications-engine/pkg/templates"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	// maxNamed is how many Applications a notice names.
	maxNamed = 3
	// maxTextBytes keeps the built-in message readable where a service would take more.
	maxTextBytes = 4000
)

//go:embed builtin.yaml
var builtInTemplate string

// notice is what one recipient is to hear, before it has the form of a service.
type notice struct {
	trigger trigger
	to      recipient
	set     *argo.ApplicationSet
	stage   appsetstatus.Stage
	reason  appsetstatus.Reason
	// count is zero for a failure of the set itself.
	count        int
	applications []application
	// message is about all of them together.
	message string
	// source is the first commit that the set's generators read, if any.
	source appsetstatus.Source
	// teamPage is the result of [decider.teamPage].
	teamPage string
}

// application is one that a notice names.
type application struct {
	Name    string `json:"name"`
	Origin  string `json:"origin"`
	Owner   string `json:"owner"`
	Message string `json:"message"`
}

// payload is the body of a webhook, and what templates and conditions see.
type payload struct {
	Trigger string `json:"trigger"`
	AppSet  struct {
		Metadata struct {
			Namespace string            `json:"namespace"`
			Name      string            `json:"name"`
			Labels    map[string]string `json:"labels"`
		} `json:"metadata"`
	} `json:"appset"`
	Recipient string `json:"recipient"`
	Stage     string `json:"stage"`
	Reason    string `json:"reason"`
	// Total is not named count, which in a condition is a function: Argo CD would then refuse the whole ConfigMap.
	Total        int           `json:"total"`
	Applications []application `json:"applications"`
	Message      string        `json:"message"`
	Remedy       string        `json:"remedy"`
	Link         string        `json:"link"`
	RepoURL      string        `json:"repoURL"`
	Revision     string        `json:"revision"`
	Title        string        `json:"title"`
	Text         string        `json:"text"`
}

// message is a notice in the form of its service.
type message struct {
	services.Notification
	to      recipient
	payload payload
	// resolve closes the alert that the message describes.
	resolve bool
}

// payload has the tenants' text quoted in the markup of fields, except that Text is in a markup of its own, and fits the
// notice's service.
func (s *settings) payload(n *notice, fields, text markup) payload {
	p := payload{
		Trigger: n.trigger.String(), Recipient: n.to.Recipient, Stage: string(n.stage), Total: n.count, Link: s.link(n.set, n.teamPage),
		RepoURL: n.source.URL, Revision: n.source.Commit, Message: fields.quote(s.redact(n.message)), Applications: []application{},
	}
	p.AppSet.Metadata.Namespace = n.set.Namespace
	p.AppSet.Metadata.Name = n.set.Name
	p.AppSet.Metadata.Labels = n.set.Labels
	p.Reason = lettersOf(n.reason)
	p.Title = "ApplicationSet " + n.set.Namespace + "/" + n.set.Name + ": " + n.headline(p.Reason)
	quote := func(raw string) string { return fields.quote(s.redact(raw)) }
	for _, app := range n.applications {
		p.Applications = append(p.Applications, application{Name: quote(app.Name), Origin: quote(app.Origin), Owner: quote(app.Owner), Message: quote(app.Message)})
	}
	if n.trigger != onRecovered {
		var first string
		if len(n.applications) > 0 {
			first = s.redact(n.applications[0].Name)
		}
		p.Remedy = n.reason.RemedyFor(n.set.Namespace, n.set.Name, first)
	}
	// Names and errors are shortened, so that the markup stays whole and the remedy and the link stay in.
	limit := min(cmp.Or(s.services[n.to.Service].maxBytes, maxTextBytes), maxTextBytes)
	for room := limit; room > 0 && (p.Text == "" || len(p.Text) > limit); room = room * 3 / 4 {
		lines := n.details(func(raw string) string { return text.quote(shorten(s.redact(raw), room)) })
		lines = slices.Concat([]string{p.Title}, lines, []string{p.Remedy, text.link(p.Link)})
		p.Text = text.paragraphs(slices.DeleteFunc(lines, func(line string) bool { return line == "" }))
	}
	return p
}

// lettersOf cleans a reason that may be the type of an Application's condition, which its editor can choose.
func lettersOf(reason appsetstatus.Reason) string {
	return strings.Join(strings.FieldsFunc(string(reason), func(r rune) bool { return !unicode.IsLetter(r) }), "")
}

// details returns the lines between a message's title and its remedy.
func (n *notice) details(quote func(string) string) (lines []string) {
	for _, app := range n.applications {
		line := "• " + quote(app.Name)
		if app.Origin != "" && app.Origin != app.Name {
			line += " from " + quote(app.Origin)
		}
		if app.Message != "" {
			line += ": " + quote(app.Message)
		}
		lines = append(lines, line)
	}
	if more := n.count - len(n.applications); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return append(lines, quote(n.message))
}

func (n *notice) headline(reason string) string {
	counted := func(one, many string) string {
		if n.count == 1 {
			return "1 Application " + one
		}
		return fmt.Sprintf("%d Applications %s", n.count, many)
	}
	switch {
	case n.trigger == onRecovered:
		return fmt.Sprintf("recovered from %s at %s", reason, n.stage)
	case n.trigger == onRolledOut:
		return counted("is", "are") + " rolled out and ready"
	case n.trigger == onApprovalNeeded:
		return counted("waits", "wait") + " for an approval"
	case n.trigger == onDeletionsHeld:
		return counted("is", "are") + " no longer generated, and held from deletion"
	case n.trigger == onGateFailed:
		return counted("has", "have") + " failed a gate"
	case n.trigger == onRolledBack:
		return counted("is", "are") + " rolled back"
	case n.count == 0:
		return "stalled by " + reason
	default:
		return fmt.Sprintf("%s with %s at %s", counted("fails", "fail"), reason, n.stage)
	}
}

// variables are untyped, as the engine's templates need them.
func (s *settings) variables(n *notice, fields, text markup) map[string]any {
	var variables map[string]any
	encoded, _ := json.Marshal(s.payload(n, fields, text)) // Plain data always encodes,
	_ = json.Unmarshal(encoded, &variables)                // and decodes again.
	variables["total"] = n.count
	variables["context"] = s.context
	variables["serviceType"] = n.to.Service
	return variables
}

// format always returns a message. If what the ConfigMap overrides fails, that is the built-in one.
func (s *settings) format(n *notice) (message, error) {
	service := s.services[n.to.Service]
	fields := service.markup
	if service.kind == kindWebhook {
		fields = verbatim // A program reads them.
	}
	resolve := service.resolves && n.trigger == onRecovered
	if resolve {
		n = new(*n)
		n.trigger = onFailed // The failure's template identifies the alert.
	}
	m := message{to: n.to, payload: s.payload(n, fields, service.markup), resolve: resolve}
	variables := s.variables(n, fields, service.markup)
	names, _, chooseErr := s.choose(n)
	if len(names) == 0 {
		names = []string{n.trigger.template()}
	}
	formatted, overrideErr := s.fill(names, variables)
	if overrideErr != nil {
		overrideErr = fmt.Errorf("template.%s: %w", strings.Join(names, ", "), overrideErr)
		var err error
		if formatted, err = s.fill(nil, variables); err != nil {
			return m, err
		}
	}
	m.Notification = *formatted
	if service.maxBytes > 0 {
		m.Message = shorten(m.Message, service.maxBytes)
	}
	return m, cmp.Or(chooseErr, overrideErr)
}

// fill lays the named templates over the built-in one.
func (s *settings) fill(names []string, variables map[string]any) (*services.Notification, error) {
	const builtIn = "built-in"
	parsed := map[string]services.Notification{}
	var overridesGitHub bool
	for _, name := range append(slices.Clone(names), builtIn) {
		source, found := s.templates[name]
		if name == builtIn {
			source = builtInTemplate
		} else if !found && triggerNamed("on-"+name) == 0 {
			return nil, errors.New("there is no such template")
		}
		var template services.Notification
		if err := yaml.Unmarshal([]byte(source), &template); err != nil {
			return nil, err
		}
		if name == builtIn && overridesGitHub {
			template.GitHub = nil // Or a template that asks for a status would also comment.
		}
		overridesGitHub = overridesGitHub || template.GitHub != nil
		// Where a label renders to nothing, the engine keeps its template. A trailing space prevents that.
		editAlertFields(template.Alertmanager, func(value string) string { return value + " " })
		parsed[name] = template
	}
	engine, err := templates.NewService(parsed)
	if err != nil {
		return nil, err
	}
	filled, err := engine.FormatNotification(variables, append([]string{builtIn}, names...)...)
	if err == nil {
		editAlertFields(filled.Alertmanager, strings.TrimSpace)
	}
	return filled, err
}

// editAlertFields edits the labels and annotations of an alert, which may be nil, and drops those that become empty.
func editAlertFields(alert *services.AlertmanagerNotification, edit func(string) string) {
	if alert == nil {
		return
	}
	for _, fields := range [...]map[string]string{alert.Labels, alert.Annotations} {
		for key, value := range fields {
			if fields[key] = edit(value); fields[key] == "" {
				delete(fields, key)
			}
		}
	}
}
