package sourceproxy

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

var serviceMethods = map[generate.Kind]func(scm.Service, context.Context, scm.Request, json.RawMessage) ([]scm.Item, error){
	generate.KindSCMProvider: scm.Service.Repositories,
	generate.KindPullRequest: scm.Service.PullRequests,
	generate.KindPlugin:      scm.Service.Plugin,
}

type listItems struct {
	Kind      generate.Kind
	Request   scm.Request
	Generator []byte
}

func (q listItems) ask(ctx context.Context, h *Host) (any, error) {
	if h.sources.SCM == nil {
		return nil, notChecked(q.Kind)
	}
	request := q.Request
	request.ReadAfter = h.readAfter
	listed, err := serviceMethods[q.Kind](h.sources.SCM, ctx, request, q.Generator)
	if err != nil {
		return nil, err
	}
	items := make([]item, len(listed))
	for i := range listed {
		if items[i], err = packItem(listed[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// item keeps apart the parameters whose types JSON would change, since templates can tell.
type item struct {
	Key      string
	Expired  bool `json:",omitempty"`
	Plain    json.RawMessage
	Integers map[string]int64    `json:",omitempty"`
	Lists    map[string][]string `json:",omitempty"`
}

func packItem(listed scm.Item) (packed item, err error) {
	packed = item{Key: listed.Key, Expired: listed.Expired, Integers: map[string]int64{}, Lists: map[string][]string{}}
	plain := make(map[string]any, len(listed.Params))
	for key, value := range listed.Params {
		switch value := value.(type) {
		case int64:
			packed.Integers[key] = value
		case []string:
			packed.Lists[key] = value
		case nil, string, bool, float64, []any, map[string]any:
			plain[key] = value
		default:
			return packed, internalError(fmt.Sprintf("the parameter %q is a %T", key, value))
		}
	}
	packed.Plain, err = json.Marshal(plain)
	return packed, err
}

func (i item) unpack() (scm.Item, error) {
	params := map[string]any{}
	if err := json.Unmarshal(i.Plain, &params); err != nil {
		return scm.Item{}, internalError(err)
	}
	for key, value := range i.Integers {
		params[key] = value
	}
	for key, value := range i.Lists {
		params[key] = value
	}
	return scm.Item{Key: i.Key, Params: params, Expired: i.Expired}, nil
}

// services is a worker's scm.Service.
type services struct{ parent *worker.Parent }

func (s services) Repositories(_ context.Context, request scm.Request, generator json.RawMessage) ([]scm.Item, error) {
	return s.list(listItems{Kind: generate.KindSCMProvider, Request: request, Generator: generator})
}

func (s services) PullRequests(_ context.Context, request scm.Request, generator json.RawMessage) ([]scm.Item, error) {
	return s.list(listItems{Kind: generate.KindPullRequest, Request: request, Generator: generator})
}

func (s services) Plugin(_ context.Context, request scm.Request, generator json.RawMessage) ([]scm.Item, error) {
	return s.list(listItems{Kind: generate.KindPlugin, Request: request, Generator: generator})
}

func (s services) list(question listItems) ([]scm.Item, error) {
	packed, err := ask[[]item](s.parent, question)
	if err != nil {
		return nil, err
	}
	items := make([]scm.Item, len(packed))
	for i := range packed {
		if items[i], err = packed[i].unpack(); err != nil {
			return nil, err
		}
	}
	return items, nil
}
