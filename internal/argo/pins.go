package argo

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// PinAnnotations are those in which an Application records its [Pinning].
var PinAnnotations = []string{appsetstatus.AnnotationRelease, appsetstatus.AnnotationPins, appsetstatus.AnnotationComparing}

// Pin is the revision that stands in a spec in place of a reference that moves.
type Pin struct {
	Reference
	Revision string `json:"revision"`
}

// Pins has at most one pin for a reference that counts: the first.
type Pins []Pin

// Of returns nothing for a reference without a pin.
func (p Pins) Of(reference Reference) string {
	if i := slices.IndexFunc(p, func(pin Pin) bool { return pin.Reference == reference }); i >= 0 {
		return p[i].Revision
	}
	return ""
}

// Pinning is what a release lays over an Application. The zero Pinning lets it follow its template.
type Pinning struct {
	// Release is the value of [appsetstatus.AnnotationRelease].
	Release string
	Pins    Pins
	// Trial, unless nil, has pins that stand in for those while Argo CD compares them.
	Trial *Trial
}

// Trial is a comparison with a release that is not to be deployed.
type Trial struct {
	Release string      `json:"release"`
	Since   metav1.Time `json:"since"`
	Pins    Pins        `json:"-"`
}

// recordedPin is an item of [appsetstatus.AnnotationPins].
type recordedPin struct {
	Source    int    `json:"source"`
	RepoURL   string `json:"repoURL"`
	Chart     string `json:"chart,omitempty"`
	Follows   string `json:"follows"`
	TagPrefix string `json:"tagPrefix,omitempty"`
	Pin       string `json:"pin"`
	Trial     string `json:"trial,omitempty"`
}

// recordedPins finds none in a value that somebody has damaged. The spec then simply differs from the template.
func (a *Application) recordedPins() (pins []recordedPin) {
	if text := a.Annotations[appsetstatus.AnnotationPins]; text == "" || json.Unmarshal([]byte(text), &pins) != nil {
		return nil
	}
	return pins
}

// IsPinned reports whether a release has left its mark on the Application.
func (a *Application) IsPinned() bool {
	return slices.ContainsFunc(PinAnnotations, func(key string) bool { return a.Annotations[key] != "" })
}

// Pinning returns what the Application records, even if somebody has changed its spec since.
func (a *Application) Pinning() Pinning {
	p := Pinning{Release: a.Annotations[appsetstatus.AnnotationRelease]}
	if text := a.Annotations[appsetstatus.AnnotationComparing]; text != "" {
		p.Trial = &Trial{}
		_ = json.Unmarshal([]byte(text), p.Trial) // One without a time is overdue, and ends.
	}
	for _, pin := range a.recordedPins() {
		reference := Reference{pin.RepoURL, pin.Chart, pin.Follows, pin.TagPrefix}
		if p.Pins = append(p.Pins, Pin{reference, pin.Pin}); p.Trial != nil {
			p.Trial.Pins = append(p.Trial.Pins, Pin{reference, pin.Trial})
		}
	}
	return p
}

// Unpinned returns the Application without its pinning. A revision that somebody else has written stays.
func (a *Application) Unpinned() *Application {
	if !a.IsPinned() {
		return a
	}
	sources := SourcesOf(a.Spec)
	unpinned := *a
	unpinned.Spec, unpinned.Annotations = sources.rewrite(a.Spec, a.withoutPins(sources.List)), maps.Clone(a.Annotations)
	for _, key := range PinAnnotations {
		delete(unpinned.Annotations, key)
	}
	return &unpinned
}

// withoutPins returns the Application's sources as they follow their branches.
func (a *Application) withoutPins(sources []Source) []Source {
	unpinned := slices.Clone(sources)
	for _, pin := range a.recordedPins() {
		if pin.Source >= 0 && pin.Source < len(sources) && sources[pin.Source].TargetRevision == cmp.Or(pin.Trial, pin.Pin) {
			unpinned[pin.Source].TargetRevision = pin.Follows
		}
	}
	return unpinned
}

// Over returns an unpinned spec with the pins in it, and the annotations that record them.
func (p Pinning) Over(spec json.RawMessage) (json.RawMessage, map[string]string) {
	sources := SourcesOf(spec)
	pinned, annotations := p.overSources(sources.List)
	return sources.rewrite(spec, pinned), annotations
}

func (p Pinning) overSources(sources []Source) (pinned []Source, annotations map[string]string) {
	pinned = slices.Clone(sources)
	var recorded []recordedPin
	for i, source := range sources {
		pin := recordedPin{Source: i, RepoURL: source.RepoURL, Chart: source.Chart, Follows: source.TargetRevision, TagPrefix: source.TagPrefix}
		pin.Pin = p.Pins.Of(source.Reference)
		if pin.Pin == "" {
			continue
		}
		if p.Trial != nil {
			pin.Trial = p.Trial.Pins.Of(source.Reference)
		}
		recorded, pinned[i].TargetRevision = append(recorded, pin), cmp.Or(pin.Trial, pin.Pin)
	}
	annotations = map[string]string{}
	record := func(key string, value any) {
		encoded, _ := json.Marshal(value) // Plain data always encodes.
		annotations[key] = string(encoded)
	}
	if p.Release != "" {
		annotations[appsetstatus.AnnotationRelease] = p.Release
	}
	if recorded != nil {
		record(appsetstatus.AnnotationPins, recorded)
	}
	if p.Trial != nil {
		record(appsetstatus.AnnotationComparing, p.Trial)
	}
	return pinned, annotations
}

// Has reports whether the Application needs no write to have the pinning.
func (a *Application) Has(p Pinning) bool {
	sources := SourcesOf(a.Spec).List
	pinned, annotations := p.overSources(a.withoutPins(sources))
	differs := func(key string) bool { return annotations[key] != a.Annotations[key] }
	return !slices.ContainsFunc(PinAnnotations, differs) && slices.Equal(pinned, sources)
}
