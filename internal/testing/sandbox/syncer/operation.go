package syncer

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/gitops-engine/pkg/sync"
	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// selfHealDelay keeps drift that cannot be healed from causing a busy loop.
const selfHealDelay = 2 * time.Second

// automate asks for a sync where the policy wants one. Like Argo CD, it tries each revision once unless it self-heals.
func (a *application) automate() (again time.Duration) {
	policy := a.Spec.SyncPolicy.Automated
	if policy == nil || policy.Enabled != nil && !*policy.Enabled || a.Operation != nil || a.Status.OperationState.running() {
		return 0
	}
	if !slices.ContainsFunc(a.Status.Resources, func(r resourceStatus) bool {
		return r.Status == outOfSync && (policy.Prune || !r.RequiresPruning)
	}) {
		return 0
	}
	if last := a.Status.OperationState; last != nil && last.FinishedAt != nil && !last.Operation.Sync.DryRun &&
		last.SyncResult.equal(a.Spec.sourceSet) && slices.Equal(last.SyncResult.commits(), a.Status.Sync.commits()) {
		if !last.Phase.Successful() {
			a.Status.Conditions = append(a.Status.Conditions, condition{"SyncError", "the last sync failed: " + last.Message})
			return 0
		}
		if !policy.SelfHeal {
			return 0
		}
		if rest := selfHealDelay - time.Since(last.FinishedAt.Time); rest > 0 {
			return rest
		}
	}
	a.Operation = &operation{Sync: syncOperation{
		revisionSet: a.Status.Sync.revisionSet, Prune: policy.Prune, SyncOptions: a.Spec.SyncPolicy.SyncOptions,
	}}
	a.Operation.InitiatedBy.Automated = true
	return 0
}

// begin turns the requested operation into the running one, and pins its sources and commits.
func (s *syncer) begin(ctx context.Context, app *application) {
	state := &operationState{Operation: *app.Operation, Phase: common.OperationRunning, StartedAt: metav1.Now()}
	app.Operation, app.Status.OperationState = nil, state
	state.SyncResult = syncResult{sourceSet: app.Spec.effective(), revisionSet: state.Operation.Sync.revisionSet}
	if len(state.SyncResult.commits()) > 0 {
		return
	}
	commits, err := s.repositories.resolve(ctx, app.Spec.sourceSet)
	state.SyncResult.revisionSet = app.Spec.at(commits)
	if err != nil {
		state.advance(common.OperationError, fmt.Sprintf("%s: %v", comparisonError, err))
	}
}

// step lets gitops-engine take the running operation one wave further, if the wave before is healthy.
func (s *syncer) step(ctx context.Context, app *application) error {
	state := app.Status.OperationState
	commits := state.SyncResult.commits()
	targets, err := s.repositories.manifests(ctx, state.SyncResult.sourceSet, commits)
	if err != nil {
		state.advance(common.OperationError, fmt.Sprintf("%s: %v", comparisonError, err))
		return nil
	}
	pairs, err := s.pair(ctx, app, targets)
	if err != nil {
		return err
	}
	engine, cleanup, err := sync.NewSyncContext(commits[0], pairs, s.config, s.config, newApplier(s.client),
		app.Spec.Destination.Namespace, nil, s.syncOptions(state)...)
	if err != nil {
		return err
	}
	defer cleanup()
	if state.Phase == common.OperationTerminating {
		engine.Terminate()
	} else {
		engine.Sync()
	}
	phase, message, results := engine.GetState()
	state.advance(phase, message)
	state.SyncResult.Resources = nil
	for _, result := range results {
		key := result.ResourceKey
		state.SyncResult.Resources = append(state.SyncResult.Resources, resourceResult{
			reference: reference{key.Group, result.Version, key.Kind, key.Namespace, key.Name},
			Status:    result.Status, Message: result.Message,
			HookType: result.HookType, HookPhase: result.HookPhase, SyncPhase: result.SyncPhase,
		})
	}
	return nil
}

func (s *syncer) syncOptions(state *operationState) []sync.SyncOpt {
	var results []common.ResourceSyncResult
	for i, r := range state.SyncResult.Resources {
		results = append(results, common.ResourceSyncResult{
			ResourceKey: r.key(), Version: r.Version, Order: i + 1, Status: r.Status, Message: r.Message,
			HookType: r.HookType, HookPhase: r.HookPhase, SyncPhase: r.SyncPhase,
		})
	}
	request := state.Operation.Sync
	options := []sync.SyncOpt{
		sync.WithLogr(logr.Discard()),
		sync.WithHealthOverride(s.health),
		sync.WithInitialState(state.Phase, state.Message, results, state.StartedAt),
		sync.WithOperationSettings(request.DryRun, request.Prune, false, false),
	}
	if slices.Contains(request.SyncOptions, "CreateNamespace=true") {
		options = append(options, sync.WithNamespaceModifier(func(_, live *unstructured.Unstructured) (bool, error) {
			return live == nil, nil
		}))
	}
	return options
}

func (s *operationState) advance(phase common.OperationPhase, message string) {
	s.Phase, s.Message = phase, message
	if phase.Completed() {
		s.FinishedAt = new(metav1.Now())
	}
}
