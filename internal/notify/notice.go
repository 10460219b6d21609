package notify

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/argoproj/notifications-engine/pkg/services"
	"github.com/argoproj/notifications-engine/pkg/templates"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// maxNamed is how many Applications a notice names.
const maxNamed = 3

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
	Title        string        `json:"title"`
	Text         string        `json:"text"`
}

// message is a notice in the form of its service.
type message struct {
	services.Notification
	to      recipient
	payload payload
}

// payload has the tenants' text quoted in the markup of fields, except that Text is in a markup of its own.
func (s *settings) payload(n *notice, fields, text markup) payload {
	p := payload{Trigger: n.trigger.String(), Recipient: n.to.Recipient, Stage: string(n.stage), Total: n.count, Link: s.link(n.set)}
	p.AppSet.Metadata.Namespace = n.set.Namespace
	p.AppSet.Metadata.Name = n.set.Name
	p.AppSet.Metadata.Labels = n.set.Labels
	// The type of an Application's condition may be a reason, and anybody who can edit the Application can choose it.
	p.Reason = strings.Join(strings.FieldsFunc(string(n.reason), func(r rune) bool { return !unicode.IsLetter(r) }), "")
	p.Title = "ApplicationSet " + n.set.Namespace + "/" + n.set.Name + ": " + n.headline(p.Reason)
	quote := func(m markup, raw string) string { return m.quote(s.redact(raw)) }
	p.Message = quote(fields, n.message)
	p.Applications = []application{}

	lines := []string{p.Title}
	for _, app := range n.applications {
		p.Applications = append(p.Applications, application{
			Name: quote(fields, app.Name), Origin: quote(fields, app.Origin), Owner: quote(fields, app.Owner), Message: quote(fields, app.Message),
		})
		line := "• " + quote(text, app.Name)
		if app.Origin != "" && app.Origin != app.Name {
			line += " from " + quote(text, app.Origin)
		}
		if app.Message != "" {
			line += ": " + quote(text, app.Message)
		}
		lines = append(lines, line)
	}
	if more := n.count - len(n.applications); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if n.trigger != onRecovered {
		var first string
		if len(n.applications) > 0 {
			first = s.redact(n.applications[0].Name)
		}
		p.Remedy = n.reason.RemedyFor(n.set.Namespace, n.set.Name, first)
	}
	for _, line := range []string{quote(text, n.message), p.Remedy, p.Link} {
		if line != "" {
			lines = append(lines, line)
		}
	}
	p.Text = text.paragraphs(lines)
	return p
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
	m := message{to: n.to, payload: s.payload(n, fields, service.markup)}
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
	return m, cmp.Or(chooseErr, overrideErr)
}

// fill lays the named templates over the built-in one.
func (s *settings) fill(names []string, variables map[string]any) (*services.Notification, error) {
	const builtIn = "built-in"
	sources := map[string]string{builtIn: builtInTemplate}
	for _, name := range names {
		source, found := s.templates[name]
		if !found && triggerNamed("on-"+name) == 0 {
			return nil, errors.New("there is no such template")
		}
		sources[name] = source
	}
	parsed := map[string]services.Notification{}
	for name, source := range sources {
		var template services.Notification
		if err := yaml.Unmarshal([]byte(source), &template); err != nil {
			return nil, err
		}
		parsed[name] = template
	}
	engine, err := templates.NewService(parsed)
	if err != nil {
		return nil, err
	}
	return engine.FormatNotification(variables, append([]string{builtIn}, names...)...)
}
