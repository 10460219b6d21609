package notify

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/argoproj/notifications-engine/pkg/services"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const kindWebhook = "webhook"

// webhook takes the place of the engine's, which prints each URL, with any token in it, and has no body unless a
// template names the service.
type webhook services.WebhookOptions

func parseWebhook(definition string, secret *corev1.Secret) (*webhook, error) {
	w := &webhook{}
	if err := yaml.Unmarshal([]byte(definition), w); err != nil {
		return nil, err
	}
	if w.URL == "" {
		return nil, errors.New("url is missing")
	}
	fields := []*string{&w.URL}
	for i := range w.Headers {
		fields = append(fields, &w.Headers[i].Name, &w.Headers[i].Value)
	}
	if w.BasicAuth != nil {
		fields = append(fields, &w.BasicAuth.Username, &w.BasicAuth.Password)
	}
	for _, field := range fields {
		*field = secretReference.ReplaceAllStringFunc(*field, func(reference string) string {
			if value, found := secret.Data[reference[1:]]; found {
				return strings.TrimRight(string(value), "\r\n")
			}
			return reference
		})
	}
	return w, nil
}

func (w *webhook) request(ctx context.Context, m message) (*http.Request, error) {
	address := w.URL
	template, templated := m.Webhook[m.to.Service]
	if !templated {
		m.payload.Text = m.Message
		body, _ := json.Marshal(m.payload) // Plain data always encodes.
		template = services.WebhookNotification{Method: http.MethodPost, Body: string(body)}
	}
	if template.Path != "" {
		address = strings.TrimRight(address, "/") + "/" + strings.TrimLeft(template.Path, "/")
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(template.Method, http.MethodGet), address, strings.NewReader(template.Body))
	if err != nil {
		return nil, errors.New("the URL or the method is malformed") // The parser would quote the URL.
	}
	if !templated {
		request.Header.Set("Content-Type", "application/json")
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for _, header := range w.Headers {
		request.Header.Set(header.Name, header.Value)
	}
	if w.BasicAuth != nil {
		request.SetBasicAuth(w.BasicAuth.Username, w.BasicAuth.Password)
	}
	return request, nil
}

func (w *webhook) send(ctx context.Context, m message) error {
	request, err := w.request(ctx, m)
	if err != nil {
		return err
	}
	// No redirect is followed: it would carry the headers to another host, or turn the message into a GET.
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true,
		TLSClientConfig: &tls.Config{InsecureSkipVerify: w.InsecureSkipVerify}, //nolint:gosec // The administrator's choice.
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
