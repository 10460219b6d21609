package notify

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/argoproj/notifications-engine/pkg/api"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// The objects that Argo CD Notifications is configured by.
const (
	configMapName    = "argocd-notifications-cm"
	secretName       = "argocd-notifications-secret" //nolint:gosec // The name of an object.
	certificatesName = "argocd-tls-certs-cm"
)

// shortestSecret keeps a value such as a port from garbling every message.
const shortestSecret = 8

// settings are the ConfigMap and its Secret at one time. They do not change.
type settings struct {
	// exists is false while there is no ConfigMap.
	exists   bool
	services map[string]*service
	// triggers has an element, perhaps empty, for each of ours that the ConfigMap declares.
	triggers map[trigger][]condition
	// templates are kept as text, since the engine overwrites parts of a template when it fills them in.
	templates map[string]string
	// defaults has the subscriptions and the triggers that apply where an annotation names none.
	defaults api.Config
	context  map[string]string
	// certificates are those of argocd-tls-certs-cm, by host.
	certificates map[string]string
	secrets      []string
	problems     []error
}

// parseSettings reads each key by itself, so that a mistake in one of Argo CD's own harms nothing else. The ConfigMap
// may be nil.
func parseSettings(configMap *corev1.ConfigMap, secret *corev1.Secret, argoURL string) *settings {
	s := &settings{services: map[string]*service{}, triggers: map[trigger][]condition{}, templates: map[string]string{}, context: map[string]string{}}
	s.defaults.ServiceDefaultTriggers = map[string][]string{}
	for _, value := range secret.Data {
		if len(value) >= shortestSecret {
			s.secrets = append(s.secrets, string(value))
		}
	}
	if s.exists = configMap != nil; s.exists {
		for _, key := range slices.Sorted(maps.Keys(configMap.Data)) {
			if err := s.read(key, configMap.Data[key], secret); err != nil {
				s.problems = append(s.problems, fmt.Errorf("%s: %s: %s", configMapName, key, s.redact(err.Error())))
			}
		}
	}
	s.context["argocdUrl"] = cmp.Or(s.context["argocdUrl"], argoURL)
	return s
}

func (s *settings) read(key, value string, secret *corev1.Secret) error {
	switch section, name, _ := strings.Cut(key, "."); section {
	case "context":
		var values map[string]string
		err := yaml.Unmarshal([]byte(value), &values)
		maps.Copy(s.context, values)
		return err
	case "template":
		s.templates[name] = value
	case "trigger":
		if ours := triggerNamed(name); ours != 0 {
			var err error
			s.triggers[ours], err = parseConditions(value)
			return err
		}
	case "service":
		kind, own, _ := strings.Cut(name, ".")
		var err error
		s.services[cmp.Or(own, kind)], err = newService(kind, value, secret)
		return err
	case "subscriptions", "defaultTriggers":
		parsed, err := api.ParseConfig(&corev1.ConfigMap{Data: map[string]string{key: value}}, secret)
		if err != nil {
			return err
		}
		s.defaults.Subscriptions = append(s.defaults.Subscriptions, parsed.Subscriptions...)
		s.defaults.DefaultTriggers = append(s.defaults.DefaultTriggers, parsed.DefaultTriggers...)
		maps.Copy(s.defaults.ServiceDefaultTriggers, parsed.ServiceDefaultTriggers)
	}
	return nil
}

func (s *settings) redact(text string) string { return redact.Text(text, s.secrets...) }

// link returns the set's page in our own web page, else in Argo CD's, else nothing. In Argo CD's, teamPage takes the
// place of the set's unless it is empty.
func (s *settings) link(set *argo.ApplicationSet, teamPage string) string {
	name := url.PathEscape(set.Namespace) + "/" + url.PathEscape(set.Name)
	if base := s.context["appsetstatusUrl"]; base != "" {
		return redact.URL(strings.TrimRight(base, "/")) + "/#set=" + name
	}
	if base := s.context["argocdUrl"]; base != "" {
		return redact.URL(strings.TrimRight(base, "/")) + cmp.Or(teamPage, argo.PageOf(set))
	}
	return ""
}
