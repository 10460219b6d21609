package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/argoproj/notifications-engine/pkg/services"
	enginehttp "github.com/argoproj/notifications-engine/pkg/util/http"
)

// sendToWebhook takes the place of the engine's client, which prints each URL, with any token in it, and has no JSON
// body unless a template names the service.
func sendToWebhook(ctx context.Context, s *service, m message) error {
	options := optionsOf[services.WebhookOptions](s)
	address := options.URL
	if address == "" {
		return errors.New("url is missing")
	}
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
		return errors.New("the URL or the method is malformed") // The parser would quote the URL.
	}
	if !templated {
		request.Header.Set("Content-Type", "application/json")
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for _, header := range options.Headers {
		request.Header.Set(header.Name, header.Value)
	}
	return sendRequest(request, options.BasicAuth, options.InsecureSkipVerify)
}

// sendRequest follows no redirect, which would carry the headers to another host, or turn the message into a GET.
func sendRequest(request *http.Request, login *services.BasicAuth, insecure bool) error {
	if login != nil {
		request.SetBasicAuth(login.Username, login.Password)
	}
	response, err := newTransport(request.URL.String(), insecure).RoundTrip(request)
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	if response.StatusCode/100 != 2 {
		return statusError(response.StatusCode)
	}
	return nil
}

// statusError is a reply other than 2xx.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("HTTP %d %s", e, http.StatusText(int(e))) }

func (e statusError) HTTPStatusCode() int { return int(e) }

// newTransport trusts what argocd-tls-certs-cm has for the host of the address.
func newTransport(address string, insecure bool) *http.Transport {
	transport := enginehttp.NewTransport(enginehttp.TransportOptions{}, address, insecure)
	transport.DisableKeepAlives = true
	return transport
}
