package controller

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/jsonscan"
)

// Sets and Applications are decoded here rather than by client-go, for two reasons. There, one object that cannot be read
// fails the list of all. And decoding Applications is most of the controller's work: client-go reads each one up to three
// times over, to find its end, its kind and its fields.

// lenient accepts what encoding/json would.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// decodeFunc returns an object, or failing that its metadata with the cause. Only unreadable metadata is an error.
type decodeFunc func(encoded []byte) (client.Object, error)

func decodeApplication(encoded []byte) (client.Object, error) {
	return decodeObject(encoded, func(metadata metav1.ObjectMeta, cause string) *argo.Application {
		return &argo.Application{ObjectMeta: metadata, Unreadable: cause}
	})
}

func decodeSet(encoded []byte) (client.Object, error) {
	return decodeObject(encoded, func(metadata metav1.ObjectMeta, cause string) *argo.ApplicationSet {
		return &argo.ApplicationSet{ObjectMeta: metadata, Unreadable: cause}
	})
}

func decodeObject[T client.Object](encoded []byte, unreadable func(metadata metav1.ObjectMeta, cause string) T) (client.Object, error) {
	var object T
	if cause := json.Unmarshal(encoded, &object, lenient); cause != nil {
		var known metav1.PartialObjectMetadata
		if err := json.Unmarshal(encoded, &known, lenient); err != nil {
			return nil, err
		}
		object = unreadable(known.ObjectMeta, describeDecodeError(cause))
	}
	object.SetManagedFields(nil)
	return object, nil
}

// describeDecodeError does without the library's own wording, which varies on purpose.
func describeDecodeError(err error) string {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		field := strings.Join(slices.Collect(semantic.JSONPointer.Tokens()), ".")
		return fmt.Sprintf("%s: %v", field, cmp.Or(semantic.Err, errors.New("it has the wrong type")))
	}
	return err.Error()
}

// argoResource lists and watches one of Argo CD's kinds.
type argoResource struct {
	api             rest.Interface
	name, namespace string
	decode          decodeFunc
}

func newArgoClient(restConfig *rest.Config, httpClient *http.Client, scheme *runtime.Scheme) (rest.Interface, error) {
	return apiutil.RESTClientForGVK(argo.ApplicationKind, false, false, restConfig, serializer.NewCodecFactory(scheme), httpClient)
}

func (r argoResource) listWatch() *toolscache.ListWatch {
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return r.list(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			body, err := r.stream(ctx, options)
			if err != nil {
				return nil, err
			}
			reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
			return watch.NewStreamWatcher(newEventDecoder(body, r.decode), reporter), nil
		},
	}
}

func (r argoResource) stream(ctx context.Context, options metav1.ListOptions) (io.ReadCloser, error) {
	return r.api.Get().Namespace(r.namespace).Resource(r.name).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
}

func (r argoResource) get(ctx context.Context, key client.ObjectKey) (client.Object, error) {
	encoded, err := r.api.Get().Namespace(key.Namespace).Resource(r.name).Name(key.Name).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	return r.decode(encoded)
}

func (r argoResource) list(ctx context.Context, options metav1.ListOptions) (*metainternalversion.List, error) {
	body, err := r.stream(ctx, options)
	if err != nil {
		return nil, err
	}
	defer body.Close() //nolint:errcheck // It is only read.
	list, err := decodeList(body, r.decode)
	if err != nil {
		return nil, fmt.Errorf("decoding the list of %s: %w", r.name, err)
	}
	return list, nil
}

// decodeList reads one object at a time, so that the full statuses of Applications are never in memory together.
func decodeList(body io.Reader, decode decodeFunc) (*metainternalversion.List, error) {
	list := &metainternalversion.List{}
	rest, err := jsonscan.CutItems(body, func(encoded []byte) error {
		object, err := decode(encoded)
		list.Items = append(list.Items, object)
		return err
	})
	if err != nil {
		return nil, err
	}
	var envelope struct {
		Metadata metav1.ListMeta `json:"metadata"`
	}
	// This also refuses a list that was cut short.
	if err := json.Unmarshal(rest, &envelope, lenient); err != nil {
		return nil, err
	}
	list.ListMeta = envelope.Metadata
	return list, nil
}

// eventDecoder reads the events of a watch, which the API server ends with a newline each.
type eventDecoder struct {
	body   io.Closer
	lines  *bufio.Reader
	decode decodeFunc
	// line is used again for each event.
	line []byte
}

func newEventDecoder(body io.ReadCloser, decode decodeFunc) *eventDecoder {
	return &eventDecoder{body: body, lines: bufio.NewReaderSize(body, 64<<10), decode: decode}
}

func (d *eventDecoder) readLine() error {
	for d.line = d.line[:0]; ; {
		part, err := d.lines.ReadSlice('\n')
		if d.line = append(d.line, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

func (d *eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	if err := d.readLine(); err != nil {
		return "", nil, err
	}
	// The object is the event's only nested value, so it is cut out without a look inside.
	line := bytes.TrimSpace(d.line)
	start := bytes.IndexByte(line[min(1, len(line)):], '{') + 1
	end := bytes.LastIndexByte(line[:max(0, len(line)-1)], '}') + 1
	encoded := line[start:max(start, end)]
	var event struct {
		Type watch.EventType `json:"type"`
	}
	if err := json.Unmarshal(slices.Concat(line[:start], []byte("null"), line[end:]), &event, lenient); err != nil {
		return "", nil, fmt.Errorf("decoding an event: %w", err)
	}
	if event.Type == watch.Error {
		var failure metav1.Status
		return watch.Error, &failure, json.Unmarshal(encoded, &failure, lenient)
	}
	object, err := d.decode(encoded)
	return event.Type, object, err
}

func (d *eventDecoder) Close() { _ = d.body.Close() }
