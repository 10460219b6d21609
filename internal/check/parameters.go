package check

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// Parameters generates again the row of an entry's origin, for a set given as JSON. Git and registries are read at the
// commits and digests in the set's status.sources; other sources answer as they do now. Whatever looks like a secret
// is masked.
func Parameters(ctx context.Context, setJSON []byte, origin string, options Options) (map[string]any, error) {
	var set argo.ApplicationSet
	if err := json.Unmarshal(setJSON, &set); err != nil {
		return nil, fmt.Errorf("reading the set: %w", err)
	}
	ctx, endWorkers := context.WithCancel(ctx)
	defer endWorkers()
	session, err := newSession(ctx, nil, options)
	if err != nil {
		return nil, err
	}
	pipeline := session.newSide(&inputs{}, nil).argoCDOf(ctx, "", cmp.Or(set.Namespace, options.Namespace, defaultNamespace)).pipeline
	pipeline.Generator.Git = pinned{pipeline.Generator.Git, set.Status.Sources}
	params, err := pipeline.Parameters(ctx, &set, origin)
	if err := cmp.Or(ctx.Err(), session.broken(), err); err != nil {
		return nil, err
	}
	return maskSecrets(params)
}

// pinned reads the commits that the controller read.
type pinned struct {
	git.Reader
	sources []appsetstatus.Source
}

func (p pinned) Open(ctx context.Context, request git.Request) (git.Tree, error) {
	for _, source := range p.sources {
		sameRepository := source.URL == request.URL || git.SameRepository(source.URL, request.URL)
		if sameRepository && source.Revision == request.Revision && source.Commit != "" {
			request.Revision = source.Commit
			break
		}
	}
	return p.Reader.Open(ctx, request)
}
