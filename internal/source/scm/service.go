package scm

import (
	"context"
	"encoding/json"
	"time"
)

// Service answers the generators that call an HTTP API. Each method gets the generator's own JSON object. An error
// holds an *appsetstatus.Error or argo.ErrNotChecked, and comes with no items: a part of a listing is never returned.
type Service interface {
	Repositories(ctx context.Context, request Request, scmProvider json.RawMessage) ([]Item, error)
	PullRequests(ctx context.Context, request Request, pullRequest json.RawMessage) ([]Item, error)
	Plugin(ctx context.Context, request Request, plugin json.RawMessage) ([]Item, error)
}

// Request says which set asks.
type Request struct {
	Namespace string
	SetName   string
	// Project is empty when the set's project is templated.
	Project    string
	GoTemplate bool
	// ReadAfter rules out cached replies that were asked for before it.
	ReadAfter time.Time
	// SkipDrafts leaves out the pull requests that are drafts.
	SkipDrafts bool
	// ExpireAfter, unless zero, is how long a pull request may go without a push before it is [Item.Expired].
	ExpireAfter time.Duration
}

// Item is one repository branch, pull request or set of plugin parameters.
type Item struct {
	// Key is unique in the listing and stays the same while the item exists, such as "shop/cart@main" or "17".
	Key string
	// Params belong to the caller. They lack `values`; a plugin's are not flattened and lack `generator`.
	Params map[string]any
	// Expired marks a pull request that is to have no Application.
	Expired bool
}
