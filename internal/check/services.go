package check

import (
	"context"
	"encoding/json"

	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// services is the [scm.Service] of a check.
type services struct {
	inventory *inventory
	// remote is nil when offline.
	remote scm.Service
}

func (s services) Repositories(ctx context.Context, request scm.Request, generator json.RawMessage) ([]scm.Item, error) {
	return s.ask(ctx, scm.Service.Repositories, request, generator)
}

func (s services) PullRequests(ctx context.Context, request scm.Request, generator json.RawMessage) ([]scm.Item, error) {
	return s.ask(ctx, scm.Service.PullRequests, request, generator)
}

func (s services) Plugin(ctx context.Context, request scm.Request, generator json.RawMessage) ([]scm.Item, error) {
	if s.remote == nil {
		return nil, errOffline
	}
	return s.remote.Plugin(ctx, request, generator) // It is called only with the controller's own token.
}

var errOffline = notChecked("no service is called offline")

type listing func(scm.Service, context.Context, scm.Request, json.RawMessage) ([]scm.Item, error)

func (s services) ask(ctx context.Context, list listing, request scm.Request, generator json.RawMessage) ([]scm.Item, error) {
	if s.remote == nil {
		return nil, errOffline
	}
	items, err := list(s.remote, ctx, request, generator)
	return items, s.inventory.soften(ctx, err)
}
