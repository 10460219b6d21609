package pipeline

import (
	"context"
	"encoding/gob"

	"github.com/appsetstatus/appsetstatus/internal/source/helm"
	"github.com/appsetstatus/appsetstatus/internal/worker"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

func init() {
	gob.Register(indexTask{})
	gob.Register(parsedIndex{})
}

type indexTask struct{ Content []byte }

type parsedIndex struct {
	Index helm.Index
	Err   *wire.Error
}

func (t indexTask) Run(parent *worker.Parent) {
	index, err := helm.ParseIndex(t.Content)
	parent.Send(parsedIndex{index, wire.FromError(err)})
}

// ParseIndex reads the index of a Helm repository in a worker.
func (p *Pipeline) ParseIndex(ctx context.Context, namespace string, content []byte) (helm.Index, error) {
	parsed, err := worker.Call[parsedIndex](ctx, p.Workers, indexTask{content}, worker.Job{Namespace: namespace, Key: "index " + namespace})
	if err != nil {
		return nil, err
	}
	return parsed.Index, parsed.Err.Err()
}
