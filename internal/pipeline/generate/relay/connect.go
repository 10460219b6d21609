package relay

import (
	"encoding/gob"
	"fmt"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

func init() {
	for _, value := range []any{
		reply{}, openTree{}, prefetch{}, listPaths{}, readFiles{}, []file{}, listItems{}, listClusters{}, listDecisions{},
	} {
		gob.Register(value)
	}
}

// Connect makes the parent's [Host] the source of all that a generator in a worker reads.
func Connect(g *generate.Generator, parent *worker.Parent) {
	g.Git = trees{parent, generate.KindGit}
	g.OCI = trees{parent, generate.KindOCI}
	g.SCM = services{parent}
	g.Objects = objects{parent}
}

// ask decodes whole numbers of an unknown type as int64, as Kubernetes clients do.
func ask[T any](parent *worker.Parent, question slowQuestion) (value T, err error) {
	answer := parent.Ask(question).(reply)
	if answer.Err != nil {
		return value, answer.Err.Err()
	}
	if err := utiljson.Unmarshal(answer.JSON, &value); err != nil {
		return value, internalError(err)
	}
	return value, nil
}

func notChecked(kind generate.Kind) error { return fmt.Errorf("%s: %w", kind, argo.ErrNotChecked) }
