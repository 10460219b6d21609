package scm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

var pluginProvider = provider{"plugin", "plugin"}

type pluginSpec struct {
	ConfigMapRef struct {
		Name string `json:"name"`
	} `json:"configMapRef"`
	Input pluginInput `json:"input"`
}

type pluginInput struct {
	Parameters map[string]json.RawMessage `json:"parameters,omitempty"`
}

type pluginRequest struct {
	ApplicationSetName string      `json:"applicationSetName"`
	Input              pluginInput `json:"input"`
}

// pluginSettings are what a plugin's ConfigMap says.
type pluginSettings struct {
	baseURL, token string
	timeout        time.Duration
	// missingToken is set when the Secret lacks the key. Argo CD asks anyway, and a plugin that checks no token answers.
	missingToken error
}

// Plugin returns an item for each set of parameters that the plugin answers with.
func (c *Client) Plugin(ctx context.Context, request Request, plugin json.RawMessage) ([]Item, error) {
	var spec pluginSpec
	if err := decodeGenerator("plugin", plugin, &spec); err != nil {
		return nil, err
	}
	name := spec.ConfigMapRef.Name
	return c.run(ctx, request, target{
		provider: pluginProvider,
		subject:  fmt.Sprintf("parameters from %q", name),
		required: map[string]string{"configMapRef.name": name},
	}, spec.list)
}

func (s *pluginSpec) list(ctx context.Context, c *call) ([]Item, error) {
	settings, err := c.pluginSettings(ctx, s.ConfigMapRef.Name)
	if err != nil {
		return nil, err
	}
	session, err := c.open(settings.baseURL, fetch.Source{
		Name:       settings.baseURL,
		Credential: authorization("Bearer", settings.token),
		Route:      fetch.Route{IgnorePoolProxy: true},
		Timeout:    settings.timeout,
	})
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(pluginRequest{ApplicationSetName: c.request.SetName, Input: s.Input})
	if err != nil {
		return nil, err
	}
	api := restAPI{session.Client(), settings.baseURL}
	_, reply, err := api.send(ctx, http.MethodPost, api.address(nil, "api", "v1", "getparams.execute"), body)
	if err != nil && settings.missingToken != nil && cause(err).Reason == appsetstatus.ReasonUnauthorized {
		return nil, settings.missingToken
	}
	if err != nil {
		return nil, err
	}
	return pluginItems(reply, c.options.MaxItems)
}

func (c *call) pluginSettings(ctx context.Context, name string) (pluginSettings, error) {
	home := c.installation.Namespace
	configMap, err := c.configMap(ctx, home, name)
	if err != nil {
		return pluginSettings{}, err
	}
	settings := pluginSettings{baseURL: configMap.Data["baseUrl"]}
	if settings.baseURL == "" {
		return pluginSettings{}, sourceerr.Invalid("the ConfigMap has no baseUrl")
	}
	seconds, err := strconv.ParseUint(cmp.Or(configMap.Data["requestTimeout"], "30"), 10, 31)
	if err != nil {
		return pluginSettings{}, sourceerr.Invalid("requestTimeout in the ConfigMap is not a whole number of seconds")
	}
	settings.timeout = time.Duration(seconds) * time.Second

	reference, ok := argo.ParseSecretReference(configMap.Data["token"])
	if !ok {
		return pluginSettings{}, sourceerr.Invalid("token in the ConfigMap must refer to a Secret, as $KEY or $SECRET:KEY")
	}
	secret, err := c.secret(ctx, home, reference.Secret)
	if err != nil {
		return pluginSettings{}, err
	}
	if settings.token, ok = reference.ValueIn(secret); !ok {
		settings.token = "$" + reference.Key
		settings.missingToken = sourceerr.Unauthorized("Secret %q has no key %q", home+"/"+reference.Secret, reference.Key)
	}
	return settings, nil
}

func pluginItems(reply []byte, maxItems int) ([]Item, error) {
	var envelope struct {
		Output map[string]json.RawMessage `json:"output"`
	}
	if json.Unmarshal(reply, &envelope) != nil {
		return nil, errMalformed
	}
	// An empty output is an empty list that was left out. Any other without the list is a mistake.
	if envelope.Output != nil && len(envelope.Output) == 0 {
		return nil, nil
	}
	list, ok := envelope.Output["parameters"]
	if !ok {
		// Argo CD ignores case, which a plugin written in Go without field tags relies on.
		list, ok = envelope.Output["Parameters"]
	}
	if !ok {
		return nil, sourceerr.Unavailable(`the reply has no output.parameters; for no rows, answer {"output":{"parameters":[]}}`)
	}
	rows, err := decodeRows(list, maxItems)
	if err != nil {
		return nil, err
	}
	keys := rowKeys(rows)
	items := make([]Item, len(rows))
	for i, row := range rows {
		items[i] = Item{Key: keys[i], Params: row}
	}
	return items, nil
}

// decodeRows counts as it goes, since a reply within the size limit can hold millions of empty rows.
func decodeRows(list json.RawMessage, maxItems int) ([]map[string]any, error) {
	decoder := json.NewDecoder(bytes.NewReader(list))
	// Null is how a plugin written in Go encodes an empty list.
	if opening, err := decoder.Token(); err != nil || opening != nil && opening != json.Delim('[') {
		return nil, sourceerr.Unavailable("output.parameters is not a list")
	}
	var rows []map[string]any
	for decoder.More() {
		var row map[string]any
		if decoder.Decode(&row) != nil || row == nil {
			return nil, sourceerr.Unavailable("output.parameters[%d] is not an object", len(rows))
		}
		if rows = append(rows, row); len(rows) > maxItems {
			return nil, tooManyItems(maxItems)
		}
	}
	return rows, nil
}

// rowKeys returns the rows' names if they tell them apart, because those survive a change of order; else their indexes.
func rowKeys(rows []map[string]any) []string {
	const maxNameLength = 253
	names, indexes, distinct := make([]string, len(rows)), make([]string, len(rows)), map[string]bool{}
	for i, row := range rows {
		names[i], _ = row["name"].(string)
		indexes[i] = strconv.Itoa(i)
		if name := names[i]; name != "" && len(name) <= maxNameLength && strconv.CanBackquote(name) {
			distinct[name] = true
		}
	}
	if len(distinct) == len(rows) {
		return names
	}
	return indexes
}
