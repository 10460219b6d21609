package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/PagerDuty/go-pagerduty"
	"github.com/argoproj/notifications-engine/pkg/services"
	opsgeniealert "github.com/opsgenie/opsgenie-go-sdk-v2/alert"
	opsgenie "github.com/opsgenie/opsgenie-go-sdk-v2/client"
	"golang.org/x/sync/errgroup"
)

// The engine can open alerts but not close them. A recipient has one alert for each set that fails.

const (
	// Alertmanager forgets an alert that is not repeated, so a deleted set leaves none behind.
	alertRepeatInterval = 2 * time.Minute
	alertLifetime       = 15 * time.Minute

	maxOpsgenieTitle = 130
)

// alertKey identifies the alert of a failure. It is empty for the other triggers.
func (m message) alertKey() string {
	if m.payload.Trigger != onFailed.String() {
		return ""
	}
	return "appsetstatus-" + digest(m.payload.AppSet.Metadata.Namespace) + digest(m.payload.AppSet.Metadata.Name) + digest(m.to.Recipient)
}

// sendToAlertmanager succeeds if one member of the cluster takes the alert.
func sendToAlertmanager(ctx context.Context, s *service, m message) error {
	options := optionsOf[services.AlertmanagerOptions](s)
	alert := struct {
		services.AlertmanagerNotification
		StartsAt time.Time `json:"startsAt,omitzero"`
		EndsAt   time.Time `json:"endsAt"`
	}{*m.Alertmanager, time.Now(), time.Now().Add(alertLifetime)}
	if m.resolve {
		// A minute ago is the past for an Alertmanager whose clock is behind too.
		alert.StartsAt, alert.EndsAt = time.Time{}, time.Now().Add(-time.Minute)
	}
	body, _ := json.Marshal([]any{alert}) // Plain data always encodes.
	if len(options.Targets) == 0 {
		options.Targets = []string{"127.0.0.1:9093"} // As in Argo CD.
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(options.Timeout, 3))*time.Second)
	defer cancel()
	var posts errgroup.Group
	failures := make([]error, len(options.Targets))
	for i, target := range options.Targets {
		address := fmt.Sprintf("%s://%s%s", cmp.Or(options.Scheme, "http"), target, cmp.Or(options.APIPath, "/api/v2/alerts"))
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		if err != nil {
			return errors.New("a target is malformed") // The parser would quote the URL.
		}
		request.Header.Set("Content-Type", "application/json")
		if options.BearerToken != "" {
			request.Header.Set("Authorization", "Bearer "+options.BearerToken)
		}
		posts.Go(func() error {
			failures[i] = sendRequest(request, options.BasicAuth, options.InsecureSkipVerify)
			return failures[i]
		})
	}
	if err := posts.Wait(); !slices.Contains(failures, nil) {
		return err
	}
	return nil
}

func sendToOpsgenie(ctx context.Context, s *service, m message) error {
	m.Opsgenie.Alias = cmp.Or(m.Opsgenie.Alias, m.alertKey())
	if !m.resolve {
		title, _, _ := strings.Cut(m.Message, "\n")
		m.Message = shorten(title, maxOpsgenieTitle)
		return s.sendByEngine(m)
	}
	options := optionsOf[services.OpsgenieOptions](s)
	client, err := opsgeniealert.NewClient(&opsgenie.Config{
		ApiKey: options.ApiKeys[m.to.Recipient], OpsGenieAPIURL: opsgenie.ApiUrl(options.ApiUrl),
		HttpClient: &http.Client{Transport: newTransport("https://"+options.ApiUrl, options.InsecureSkipVerify)},
	})
	if err != nil {
		return err
	}
	_, err = client.Close(ctx, &opsgeniealert.CloseAlertRequest{IdentifierType: opsgeniealert.ALIAS, IdentifierValue: m.Opsgenie.Alias, Source: "Argo CD"})
	return err
}

func sendToPagerDutyEvents(ctx context.Context, s *service, m message) error {
	m.PagerDutyV2.DedupKey = cmp.Or(m.PagerDutyV2.DedupKey, m.alertKey())
	if !m.resolve {
		return s.sendByEngine(m)
	}
	routingKey := optionsOf[services.PagerDutyV2Options](s).ServiceKeys[m.to.Recipient]
	_, err := pagerduty.ManageEventWithContext(ctx, pagerduty.V2Event{RoutingKey: routingKey, Action: "resolve", DedupKey: m.PagerDutyV2.DedupKey})
	return err
}

// sendToPagerDuty uses the REST API, which refuses a second open incident with the same key.
func sendToPagerDuty(ctx context.Context, s *service, m message) error {
	options := optionsOf[services.PagerDutyOptions](s)
	client := pagerduty.NewClient(options.Token)
	if key := m.alertKey(); key != "" {
		open, err := client.ListIncidentsWithContext(ctx, pagerduty.ListIncidentsOptions{
			IncidentKey: key, ServiceIDs: []string{m.to.Recipient}, Statuses: []string{"triggered", "acknowledged"}, DateRange: "all",
		})
		if err == nil && m.resolve && len(open.Incidents) > 0 {
			_, err = client.ManageIncidentsWithContext(ctx, options.From, []pagerduty.ManageIncidentsOptions{{ID: open.Incidents[0].ID, Status: "resolved"}})
		}
		if err != nil || m.resolve || len(open.Incidents) > 0 {
			return err
		}
	}
	incident := &pagerduty.CreateIncidentOptions{
		Title: m.PagerDuty.Title, Urgency: m.PagerDuty.Urgency, IncidentKey: m.alertKey(),
		Service: &pagerduty.APIReference{ID: m.to.Recipient, Type: "service_reference"},
		Body:    &pagerduty.APIDetails{Type: "incident_body", Details: m.PagerDuty.Body},
	}
	if id := m.PagerDuty.PriorityId; id != "" {
		incident.Priority = &pagerduty.APIReference{ID: id, Type: "priority_reference"}
	}
	_, err := client.CreateIncidentWithContext(ctx, options.From, incident)
	return err
}
