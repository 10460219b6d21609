package argo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestWhichReferencesMove(t *testing.T) {
	for _, test := range []struct {
		url, chart    string
		moving, fixed []string
	}{
		{"https://git.example.com/shop", "", []string{"", "HEAD", "main", "v1", "v1.2", "1.x", "cafe", "20270115"},
			[]string{strings.Repeat("A1", 20), "4f2a9c1", "v1.2.3", "1.2.3-rc.1"}},
		{"https://charts.example.com", "db", []string{"*", "1.x", "^1.2.0"}, []string{"", "1.2.3", "1.2"}},
		{"oci://registry.example.com/shop", "", []string{"latest", "~1.2"}, []string{"sha256:" + strings.Repeat("ab", 32), "1.2.3"}},
		{"", "", nil, []string{"main"}},
	} {
		for _, revision := range test.moving {
			assert.True(t, Reference{test.url, test.chart, revision, ""}.Moves(), "%s at %q", test.url, revision)
		}
		for _, revision := range test.fixed {
			assert.False(t, Reference{test.url, test.chart, revision, ""}.Moves(), "%s at %q", test.url, revision)
		}
	}
}

var testPinning = Pinning{Release: "2-abc", Pins: Pins{{Reference{"r", "", "main", ""}, "c2"}, {Reference{"r", "", "", ""}, "c1"}, {Reference{"h", "db", "1.x", ""}, "1.4.0"}}}

func pinned(p Pinning, spec string) *Application {
	app := &Application{}
	app.Spec, app.Annotations = p.Over([]byte(spec))
	return app
}

func TestPinsGoInAndComeOutAgain(t *testing.T) {
	for spec, want := range map[string]string{
		`{"source":{"repoURL":"r","targetRevision":"main"}}`: `{"source":{"repoURL":"r","targetRevision":"c2"}}`,
		`{"source":{"repoURL":"r"}}`:                         `{"source":{"repoURL":"r","targetRevision":"c1"}}`,
		`{"source":{"repoURL":"r","targetRevision":"next"}}`: `{"source":{"repoURL":"r","targetRevision":"next"}}`,

		`{"sources":[{"repoURL":"other"},{"repoURL":"h","chart":"db","targetRevision":"1.x"}]}`: `{"sources":[{"repoURL":"other"},{"repoURL":"h","chart":"db","targetRevision":"1.4.0"}]}`,
		`{"sourceHydrator":{"drySource":{"repoURL":"r","targetRevision":""}}}`:                  `{"sourceHydrator":{"drySource":{"repoURL":"r","targetRevision":"c1"}}}`,
	} {
		app := pinned(testPinning, spec)
		assert.JSONEq(t, want, string(app.Spec))
		assert.True(t, app.Has(testPinning), spec)
		assert.True(t, app.Has(app.Pinning()), spec)
		assert.False(t, app.Has(Pinning{Release: "3-def", Pins: testPinning.Pins}), spec)
		assert.JSONEq(t, spec, string(app.Unpinned().Spec))
		assert.Empty(t, app.Unpinned().Annotations)
		assert.True(t, app.IsPinned(), "unpinning must not change the original")
	}
}

func TestATrialKeepsThePinThatItStandsInFor(t *testing.T) {
	const spec = `{"source":{"repoURL":"r","targetRevision":"main"}}`
	branch := Reference{"r", "", "main", ""}
	onTrial := Pinning{"2-abc", Pins{{branch, "c2"}}, &Trial{"3-def", metav1.Unix(1_800_000_000, 0), Pins{{branch, "c3"}}}}
	app := pinned(onTrial, spec)
	assert.Equal(t, "c3", SourcesOf(app.Spec).List[0].TargetRevision)
	assert.Equal(t, onTrial, app.Pinning())
	assert.JSONEq(t, spec, string(app.Unpinned().Spec))
}

func TestUnpinningLeavesWhatOthersHaveWritten(t *testing.T) {
	app := pinned(testPinning, `{"source":{"repoURL":"r","targetRevision":"main"}}`)
	app.Spec = []byte(`{"source":{"repoURL":"r","targetRevision":"hotfix"}}`)
	assert.Equal(t, app.Spec, app.Unpinned().Spec)
	for _, damaged := range []string{"[", `[{"source":-1,"pin":"hotfix"}]`, `[{"source":1,"pin":"hotfix"}]`} {
		app.Annotations[appsetstatus.AnnotationPins] = damaged
		assert.Equal(t, app.Spec, app.Unpinned().Spec, damaged)
	}
}
