package sourceproxy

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

// NewGenerator returns a generator for a worker, which reads all its sources through the parent's [Host].
func NewGenerator(parent *worker.Parent, options generate.Options) *generate.Generator {
	return &generate.Generator{
		Git: trees{parent, generate.KindGit}, OCI: trees{parent, generate.KindOCI},
		SCM: services{parent}, Objects: objects{parent}, Options: options,
	}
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
