package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/worker"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

// Parameters returns, as JSON, the row that has the origin of an entry. It needs the pipeline's workers.
func (p *Pipeline) Parameters(ctx context.Context, set *argo.ApplicationSet, origin string) (json.RawMessage, error) {
	if _, err := set.ParseSpec(); err != nil {
		return nil, err
	}
	found, err := worker.Call[foundRow](ctx, p.Workers, parametersTask{Generation: p.newGeneration(set), Origin: origin}, worker.Job{
		Namespace: set.Namespace, Key: wire.JobKey("parameters", set), Answer: p.newHost(ctx, time.Time{}).Answer,
	})
	if err != nil {
		return nil, err
	}
	return found.JSON, found.Err.Err()
}

type parametersTask struct {
	Generation generation
	Origin     string
}

type foundRow struct {
	JSON []byte
	Err  *wire.Error
}

func (t parametersTask) Run(parent *worker.Parent) {
	generator, request := t.Generation.connect(parent)
	encoded, err := t.find(generator.Generate(context.Background(), request).Rows)
	parent.Send(foundRow{JSON: encoded, Err: wire.FromError(err)})
}

func (t parametersTask) find(rows []generate.Row) ([]byte, error) {
	entry := appsetstatus.Entry{Origin: t.Origin}
	for _, row := range rows {
		switch {
		case row.Err != nil && generate.Covers(row.Origin, t.Origin):
			return nil, fmt.Errorf("%s gives no parameters: %s", row.Origin, redact.Text(row.Err.Error()))
		case row.Err == nil && entry.HasOrigin(row.Origin):
			return json.Marshal(row.Params)
		}
	}
	return nil, fmt.Errorf("the generators no longer give a row for %q", t.Origin)
}
