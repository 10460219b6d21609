// Package isolation makes every program that imports it fit to be its own worker, with no call in its main function.
package isolation

import (
	"context"

	// These register their tasks, and so must be initialized first.
	_ "github.com/appsetstatus/appsetstatus/internal/check/jsonnet"
	_ "github.com/appsetstatus/appsetstatus/internal/check/kustomize"
	_ "github.com/appsetstatus/appsetstatus/internal/diff"
	_ "github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

func init() { worker.ServeIfWorker() }

// NewPool returns workers for renderings and comparisons, which end with lifetime.
func NewPool(lifetime context.Context, options worker.Options) *worker.Pool {
	return worker.NewPool(lifetime, options)
}
