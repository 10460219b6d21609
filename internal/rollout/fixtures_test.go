package rollout

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

var epoch = time.Unix(1_800_000_000, 0)

func encode(value any) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func decode[T any](encoded []byte) (value T) {
	if err := json.Unmarshal(encoded, &value); err != nil {
		panic(err)
	}
	return value
}

func strategyOf(optIn, spec string, progressiveSyncs bool) (Strategy, error) {
	set := &argo.ApplicationSet{}
	set.Annotations = map[string]string{appsetstatus.AnnotationSyncWaves: optIn}
	return NewStrategy(set, new(decode[argo.SetSpec]([]byte(spec))), progressiveSyncs)
}

func waves(t require.TestingT) Strategy {
	strategy, err := strategyOf("true", "{}", false)
	require.NoError(t, err)
	return strategy
}

// rollingSync has a step for each maxUpdate, which selects by the label that placed sets.
func rollingSync(t require.TestingT, maxUpdates ...string) Strategy {
	steps := make([]string, len(maxUpdates))
	for i, maxUpdate := range maxUpdates {
		steps[i] = fmt.Sprintf(`{"maxUpdate":%s,"matchExpressions":[{"key":"step","operator":"In","values":["%d"]}]}`, maxUpdate, i+1)
	}
	strategy, err := strategyOf("", rollingSpec(steps...), true)
	require.NoError(t, err)
	return strategy
}

func rollingSpec(steps ...string) string {
	return `{"strategy":{"type":"RollingSync","deletionOrder":"reverse","rollingSync":{"steps":[` + strings.Join(steps, ",") + `]}}}`
}

// placed puts an Application in a group under either strategy.
func placed(name string, group int) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:        name,
		Labels:      map[string]string{"step": strconv.Itoa(group)},
		Annotations: map[string]string{common.AnnotationSyncWave: strconv.Itoa(group)},
	}
}
