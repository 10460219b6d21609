package controller

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

// Decoding Applications is most of the controller's work. client-go decodes each one up to three times over, to find its
// end, its kind and its fields; here the kind is known, and once is enough. encoding/json would still read it twice.

// lenient accepts what encoding/json would: one odd Application must not end the watch on all.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func listApplications(ctx context.Context, request *rest.Request) (*argo.ApplicationList, error) {
	body, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer body.Close() //nolint:errcheck // It is only read.
	return decodeList(body)
}

// decodeList reads one Application at a time, so that their full statuses are never in memory together.
func decodeList(body io.Reader) (*argo.ApplicationList, error) {
	decoder := jsontext.NewDecoder(body, lenient)
	var list argo.ApplicationList
	err := decodeEach(decoder, '{', '}', func() error {
		switch key, err := decoder.ReadToken(); {
		case err != nil:
			return err
		case key.String() == "metadata":
			return json.UnmarshalDecode(decoder, &list.ListMeta)
		case key.String() != "items":
			return decoder.SkipValue()
		}
		return decodeEach(decoder, '[', ']', func() error {
			var app argo.Application
			err := json.UnmarshalDecode(decoder, &app)
			app.ManagedFields = nil
			list.Items = append(list.Items, app)
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("decoding the list of Applications: %w", err)
	}
	return &list, nil
}

// decodeEach calls next for each member of an object or array. One that is cut short is an error.
func decodeEach(decoder *jsontext.Decoder, opening, closing jsontext.Kind, next func() error) error {
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != opening {
		return cmp.Or(err, fmt.Errorf("found %v instead of %v", token.Kind(), opening))
	}
	for decoder.PeekKind() != closing {
		if err := next(); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func watchApplications(ctx context.Context, request *rest.Request) (watch.Interface, error) {
	body, err := request.Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(newEventDecoder(body), reporter), nil
}

// eventDecoder reads the events of a watch on Applications, which the API server ends with a newline each.
type eventDecoder struct {
	body  io.Closer
	lines *bufio.Reader
}

func newEventDecoder(body io.ReadCloser) eventDecoder {
	return eventDecoder{body, bufio.NewReaderSize(body, 64<<10)}
}

func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	line, err := d.lines.ReadBytes('\n')
	if err != nil {
		return "", nil, err
	}
	var event watchEvent[argo.Application]
	if err = json.Unmarshal(line, &event, lenient); err == nil && event.Type != watch.Error {
		event.Object.ManagedFields = nil
		return event.Type, &event.Object, nil
	}
	var failure watchEvent[metav1.Status]
	if json.Unmarshal(line, &failure, lenient) == nil && failure.Type == watch.Error {
		return watch.Error, &failure.Object, nil
	}
	return "", nil, fmt.Errorf("decoding an Application: %w", cmp.Or(err, io.ErrUnexpectedEOF))
}

func (d eventDecoder) Close() { _ = d.body.Close() }

type watchEvent[T any] struct {
	Type   watch.EventType `json:"type"`
	Object T               `json:"object"`
}
