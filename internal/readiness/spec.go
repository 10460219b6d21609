package readiness

import (
	"cmp"
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// spec has the fields of an Application's spec that Argo CD repeats in its status. Decoding it is most of what
// a verdict costs, and jsonv2 reads its input only once.
type spec struct {
	Source            json.RawMessage `json:"source"`
	Sources           json.RawMessage `json:"sources"`
	Destination       json.RawMessage `json:"destination"`
	IgnoreDifferences json.RawMessage `json:"ignoreDifferences"`
	SourceHydrator    json.RawMessage `json:"sourceHydrator"`
}

// parseSpec leaves set only the source field that takes effect. A malformed spec is empty, and so matches no comparison.
func parseSpec(app *argo.Application) spec {
	var parsed spec
	if jsonv2.Unmarshal(app.Spec, &parsed) != nil {
		return spec{}
	}
	if isZero(parsed.SourceHydrator) {
		parsed.SourceHydrator = nil
	} else {
		parsed.Source = syncSource(parsed.SourceHydrator)
		parsed.Sources = nil
	}
	if isZero(parsed.Sources) {
		parsed.Sources = nil
	} else {
		parsed.Source = nil
	}
	return parsed
}

// isZero reports whether the value holds nothing but empty fields, like the source that Argo CD records beside sources.
func isZero(value json.RawMessage) bool { return (*argo.Shape)(nil).Equivalent(value, nil) }

func sameField(name string, a, b json.RawMessage) bool {
	return argo.SpecShape.Field(name).Equivalent(a, b)
}

// syncSource returns the source that Argo CD compares in place of a hydrator.
func syncSource(hydrator json.RawMessage) json.RawMessage {
	var config struct {
		DrySource  struct{ RepoURL string }
		SyncSource struct{ RepoURL, Path, TargetBranch string }
	}
	_ = json.Unmarshal(hydrator, &config)        // The API server has checked the types.
	source, _ := json.Marshal(map[string]string{ // strings always marshal
		"repoURL":        cmp.Or(config.SyncSource.RepoURL, config.DrySource.RepoURL),
		"path":           config.SyncSource.Path,
		"targetRevision": config.SyncSource.TargetBranch,
	})
	return source
}

func (s spec) comparedIn(status *argo.ApplicationStatus) bool {
	var compared spec
	return jsonv2.Unmarshal(status.Sync.ComparedTo, &compared) == nil &&
		s.hasSources(compared.Source, compared.Sources) &&
		sameField("destination", s.Destination, compared.Destination) &&
		sameField("ignoreDifferences", s.IgnoreDifferences, compared.IgnoreDifferences)
}

func (s spec) hasSources(source, sources json.RawMessage) bool {
	if s.Sources != nil {
		return sameField("sources", s.Sources, sources)
	}
	return isZero(sources) && sameField("source", s.Source, source)
}

// replaces reports whether a result names its sources, and they are not the present ones.
func (s spec) replaces(result *argo.SyncResult) bool {
	if result == nil || s.hasSources(result.Source, result.Sources) {
		return false
	}
	return !isZero(result.Source) || !isZero(result.Sources)
}

type hydrateOperation struct {
	Phase          string          `json:"phase"`
	Message        string          `json:"message"`
	FinishedAt     *metav1.Time    `json:"finishedAt"`
	SourceHydrator json.RawMessage `json:"sourceHydrator"`
}

// staleness returns the state of an Application whose status does not describe this spec, and else the zero state.
func (s spec) staleness(status *argo.ApplicationStatus) appsetstatus.State {
	if s.SourceHydrator != nil {
		var hydrator struct{ CurrentOperation, LastSuccessfulOperation *hydrateOperation }
		_ = json.Unmarshal(status.SourceHydrator, &hydrator) // what is absent or malformed is not hydrated
		operation := cmp.Or(hydrator.CurrentOperation, hydrator.LastSuccessfulOperation)
		switch {
		case operation == nil, operation.Phase == "Hydrating", !sameField("sourceHydrator", s.SourceHydrator, operation.SourceHydrator):
			return progressing("not yet hydrated")
		case operation.Phase == "Failed":
			return failed(appsetstatus.ReasonSyncFailed, "hydration failed: "+operation.Message)
		case Seconds(status.ReconciledAt) < Seconds(operation.FinishedAt):
			return progressing(awaitingComparison)
		}
	}
	if !s.comparedIn(status) {
		return progressing(awaitingComparison)
	}
	return appsetstatus.State{}
}
