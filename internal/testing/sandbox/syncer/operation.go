package syncer

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/argoproj/gitops-engine/pkg/sync"
	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// automate asks for a sync where the policy wants one. It tries each revision once.
func (a *application) automate() {
	policy := a.Spec.SyncPolicy
	if !policy.IsAutomated() || a.Operation != nil || a.Status.OperationState.running() {
		return
	}
	if !slices.ContainsFunc(a.Status.Resources, func(r resourceStatus) bool {
		return r.Status == outOfSync && (policy.Prunes() || !r.RequiresPruning)
	}) {
		return
	}
	if last := a.Status.OperationState; last != nil && last.FinishedAt != nil && !last.Operation.Sync.DryRun &&
		bytes.Equal(last.SyncResult.Source, a.Spec.Source) && last.SyncResult.Revision == a.Status.Sync.Revision {
		if !last.Phase.Successful() {
			a.Status.Conditions = append(a.Status.Conditions, argo.ApplicationCondition{Type: "SyncError", Message: "the last sync failed: " + last.Message})
		}
		return
	}
	a.Operation = &operation{Sync: syncOperation{
		Revision: a.Status.Sync.Revision, Prune: policy.Prunes(), SyncOptions: policy.SyncOptions,
	}}
	a.Operation.InitiatedBy.Automated = true
}

// begin turns the requested operation into the running one, and pins its source and commit.
func (s *syncer) begin(ctx context.Context, app *application) {
	state := &operationState{Operation: *app.Operation, Phase: common.OperationRunning, StartedAt: metav1.Now()}
	app.Operation, app.Status.OperationState = nil, state
	state.SyncResult = syncResult{Source: app.Spec.Source, Revision: state.Operation.Sync.Revision}
	if state.SyncResult.Revision != "" {
		return
	}
	var err error
	if state.SyncResult.Revision, err = s.repositories.resolve(ctx, app.Spec.Source); err != nil {
		state.advance(common.OperationError, fmt.Sprintf("%s: %v", comparisonError, err))
	}
}

// step lets gitops-engine take the running operation one wave further, if the wave before is healthy.
func (s *syncer) step(ctx context.Context, app *application) error {
	state := app.Status.OperationState
	targets, err := s.repositories.manifests(ctx, state.SyncResult.Source, state.SyncResult.Revision)
	if err != nil {
		state.advance(common.OperationError, fmt.Sprintf("%s: %v", comparisonError, err))
		return nil
	}
	pairs, err := s.pair(ctx, app, targets)
	if err != nil {
		return err
	}
	scripts, err := s.healthScripts(ctx)
	if err != nil {
		return err
	}
	engine, cleanup, err := sync.NewSyncContext(state.SyncResult.Revision, pairs, s.config, s.config, newApplier(s.client),
		app.Spec.Destination.Namespace, nil, append(syncOptions(state), sync.WithHealthOverride(scripts))...)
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

func syncOptions(state *operationState) []sync.SyncOpt {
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
