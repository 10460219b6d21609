package scm

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// restAPI calls a JSON API whose maker has no SDK.
type restAPI struct {
	client *http.Client
	base   string
}

// address escapes each segment.
func (a restAPI) address(query url.Values, segments ...string) string {
	address := strings.TrimRight(a.base, "/")
	for _, segment := range segments {
		address += "/" + url.PathEscape(segment)
	}
	if len(query) > 0 {
		address += "?" + query.Encode()
	}
	return address
}

// get returns nil for a reply of 204 No Content.
func get[T any](ctx context.Context, api restAPI, address string) (*T, error) {
	status, body, err := api.send(ctx, http.MethodGet, address, nil)
	if err != nil || status == http.StatusNoContent {
		return nil, err
	}
	var decoded *T
	if json.Unmarshal(body, &decoded) != nil || decoded == nil {
		return nil, errMalformed
	}
	return decoded, nil
}

func (a restAPI) send(ctx context.Context, method, address string, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}
