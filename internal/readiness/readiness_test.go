package readiness

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const scriptDir = "../../lua/scripts/argoproj.io/Application"

// These are for script_test.go, which is outside the package since healthtest imports it.
var (
	ScriptDir = scriptDir
	Load      = load
	Quote     = quote
)

func load(t testing.TB, name string) *argo.Application {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(scriptDir, "testdata", name+".yaml"))
	require.NoError(t, err)
	var app argo.Application
	require.NoError(t, yaml.Unmarshal(content, &app))
	return &app
}

func TestRevisionStampWaitsForANewComparison(t *testing.T) {
	compared := load(t, "ready").Status.ReconciledAt.Time
	waiting := progressing(awaitingRevision)
	for name, test := range map[string]struct {
		fixture    string
		rule       Rule
		refreshing bool
		want       appsetstatus.State
	}{
		"compared before the stamp":   {"ready", Rule{ComparedAfter: compared.Add(time.Second)}, false, waiting},
		"compared in the same second": {"ready", Rule{ComparedAfter: compared.Add(900 * time.Millisecond)}, false, ready()},
		"refresh pending":             {"ready", Rule{ComparedAfter: compared}, true, waiting},
		"refresh without a stamp":     {"ready", Rule{}, true, ready()},
		"failed before the stamp":     {"post-sync-hook-failed", Rule{ComparedAfter: compared.Add(time.Second)}, false, waiting},
		"error before the stamp":      {"comparison-error", Rule{ComparedAfter: compared.Add(time.Second)}, false, waiting},
		"invalid, refresh pending":    {"invalid-spec", Rule{ComparedAfter: compared}, true, waiting},
		"invalid, so never compared": {
			"invalid-spec", Rule{ComparedAfter: compared}, false, appsetstatus.Failed("InvalidSpecError", "project shop does not exist"),
		},
		"status is not read": {"new", Rule{When: Ignore, ComparedAfter: compared}, true, ready()},
	} {
		t.Run(name, func(t *testing.T) {
			app := load(t, test.fixture)
			if test.refreshing {
				app.Annotations = map[string]string{argo.AnnotationRefresh: "normal"}
			}
			assert.Equal(t, test.want, test.rule.Judge(app))
		})
	}
}

func TestAbsentOrMalformedApplicationIsNotReady(t *testing.T) {
	assert.Equal(t, appsetstatus.ReasonMissing, Rule{}.Judge(nil).Reason)
	app := load(t, "ready")
	app.Spec = []byte(`"text"`)
	assert.Equal(t, progressing(awaitingComparison), Rule{}.Judge(app))
}

func TestQuotedMessagesHoldNoCredentialPortOrTime(t *testing.T) {
	app := load(t, "comparison-error")
	app.Status.Conditions[0].Message = "https://bot:hunter2@git.example.com: read tcp 10.0.0.1:51234->10.0.0.2:443: reset at 2026-01-01T10:00:00Z"
	assert.Equal(t, "https://git.example.com: read tcp: reset at <time>", Rule{}.Judge(app).Message)
}

func TestCurrent(t *testing.T) {
	for fixture, want := range map[string]bool{
		"ready": true, "degraded": true, "sync-running": true, "hydrated": true,
		"new": false, "healthy-for-old-source": false, "hydrating": false,
	} {
		assert.Equal(t, want, FactsOf(load(t, fixture)).Current, fixture)
	}
}

func TestRevisions(t *testing.T) {
	for fixture, want := range map[string][]string{"new": nil, "ready": {"b2"}, "multi-source": {"1.2.0", "b2"}} {
		assert.Equal(t, want, FactsOf(load(t, fixture)).Revisions, fixture)
	}
}

func TestLastSyncTarget(t *testing.T) {
	for fixture, want := range map[string]SyncTarget{
		"new": UnknownTarget, "dry-run-failed": UnknownTarget, "ready": PresentTarget, "multi-source-sync-failed": PresentTarget,
		"sync-failed-on-old-source": OtherSources, "sync-failed-on-old-commit": OtherRevisions,
	} {
		assert.Equal(t, want, FactsOf(load(t, fixture)).LastSyncTarget, fixture)
	}
}

func TestARunningSyncGivesItsErrorInTheSameWordsEachTime(t *testing.T) {
	for want, messages := range map[string][]string{
		"syncing": {
			"", "one or more tasks are running", "waiting for healthy state of apps/Deployment/web and 2 more resources",
			"waiting for completion of hook batch/Job/migrate", "waiting for deletion of /Secret/old", "Retrying operation. Attempt #2",
		},
		"syncing: dial tcp: connection refused": {
			"dial tcp: connection refused. Retrying attempt #3 at 9:41AM.",
			"dial tcp 10.0.0.7:6443: connection refused. Retrying attempt #12 at 10:02PM.",
		},
		"syncing: ComparisonError: no such path": {
			"ComparisonError: no such path. Retrying attempt #1 at 9:41AM.",
			"ComparisonError: Manifest generation error (cached): no such path. Retrying attempt #2 at 9:42AM.",
		},
		"syncing: waiting for pruning confirmation of /Secret/old": {"waiting for pruning confirmation of /Secret/old"},
	} {
		for _, message := range messages {
			app := load(t, "sync-running")
			app.Status.OperationState.Message = message
			assert.Equal(t, progressing(want), Rule{}.Judge(app), message)
		}
	}
}

func TestAFailedSyncDoesNotCountItsAttempts(t *testing.T) {
	app := load(t, "post-sync-hook-failed")
	app.Status.OperationState.Message = "a hook failed (retried 5 times)."
	assert.Equal(t, appsetstatus.Failed(appsetstatus.ReasonSyncFailed, "a hook failed"), Rule{}.Judge(app))
}

func BenchmarkJudge(b *testing.B) {
	app := load(b, "ready")
	for b.Loop() {
		Rule{}.Judge(app)
	}
}
