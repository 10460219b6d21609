package check

import (
	"context"

	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// artifacts is the reader of a check's oci generators.
type artifacts struct {
	inventory *inventory
	// remote is nil when offline.
	remote git.Reader
}

func (a artifacts) Open(ctx context.Context, request git.Request) (git.Tree, error) {
	if a.remote == nil {
		return nil, notChecked("%s at %q is not fetched offline", redact.URL(request.URL), request.Revision)
	}
	tree, err := a.remote.Open(ctx, request)
	return tree, a.inventory.soften(ctx, err)
}
