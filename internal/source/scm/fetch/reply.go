package fetch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/jsonscan"
)

// Reply is a whole HTTP response. It is shared and must not be changed.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Response returns a copy that belongs to the caller.
func (r *Reply) Response(request *http.Request) *http.Response {
	return &http.Response{
		Status:        fmt.Sprintf("%d %s", r.Status, http.StatusText(r.Status)),
		StatusCode:    r.Status,
		Header:        r.Header.Clone(),
		Body:          io.NopCloser(bytes.NewReader(r.Body)),
		ContentLength: int64(len(r.Body)),
		Request:       request,
	}
}

func (r *Reply) succeeded() bool { return r.Status/100 == 2 }

// Says reports whether any string of a refusal matches. A body that is not JSON is one string.
func (r *Reply) Says(matches func(text string) bool) bool {
	body := bytes.TrimPrefix(r.Body, []byte("\ufeff"))
	if !json.Valid(body) {
		return matches(string(body))
	}
	return jsonscan.AnyString(body, matches)
}

func (r *Reply) mentions(lowerCase string) bool {
	return r.Says(func(text string) bool { return strings.Contains(strings.ToLower(text), lowerCase) })
}

// absent reports whether the API itself says that there is no such thing. The 404 page of a proxy that has lost its
// backend is not JSON, and says nothing of the kind.
func (r *Reply) absent() bool {
	return r.Status == http.StatusNotFound && strings.Contains(r.Header.Get("Content-Type"), "json")
}

// revalidates reports whether a 304 would prove this reply current. An ETag covers only the body, and a full last page
// gains a link to a next one without any change to its body.
func (r *Reply) revalidates(query url.Values) bool {
	if !r.succeeded() || r.Header.Get("ETag") == "" {
		return false
	}
	pageSize, err := strconv.Atoi(cmp.Or(query.Get("per_page"), query.Get("limit")))
	if err != nil || strings.Contains(r.Header.Get("Link"), `rel="next"`) {
		return true
	}
	var items []struct{}
	return json.Unmarshal(r.Body, &items) != nil || len(items) < pageSize
}

func (r *Reply) size() int64 {
	size := cap(r.Body)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	return int64(size)
}
