package rollout

import (
	"iter"
	"slices"
	"testing"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestSettings(t *testing.T) {
	tests := map[string]struct {
		optIn, spec              string
		flagOff, active, reverse bool
		warning, failure         string
	}{
		"nothing":            {spec: `{}`},
		"opted out":          {optIn: "false", spec: `{"strategy":{"type":"AllAtOnce","deletionOrder":"Reverse"}}`},
		"waves need no flag": {optIn: "true", spec: `{}`, flagOff: true, active: true, reverse: true},
		"steps":              {spec: `{"strategy":{"type":"RollingSync","rollingSync":{"steps":[{}]}}}`, active: true},
		"reverse steps":      {spec: rollingSpec(`{}`), active: true, reverse: true},
		"flag off":           {spec: rollingSpec(`{"maxUpdate":-1}`), flagOff: true, warning: "--enable-progressive-syncs"},
		"no steps":           {spec: rollingSpec(), warning: "no steps"},
		"misspelt type":      {spec: `{"strategy":{"type":"Rolling"}}`, warning: `"Rolling"`},
		"misspelt opt-in":    {optIn: "yes", spec: `{}`, failure: `"yes"`},
		"both":               {optIn: "true", spec: rollingSpec(`{}`), flagOff: true, failure: "remove one"},
		"negative count":     {spec: rollingSpec(`{}`, `{"maxUpdate":-1}`), failure: "steps[1].maxUpdate"},
		"quoted count":       {spec: rollingSpec(`{"maxUpdate":"2"}`), failure: "steps[0].maxUpdate"},
		"fraction":           {spec: rollingSpec(`{"maxUpdate":"2.5%"}`), failure: "steps[0].maxUpdate"},
		"operator": {
			spec: rollingSpec(`{"matchExpressions":[{"key":"a","operator":"Exists"}]}`), failure: "steps[0].matchExpressions[0].operator",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			strategy, err := strategyOf(test.optIn, test.spec, !test.flagOff)
			if test.failure != "" {
				require.ErrorContains(t, err, test.failure)
				assert.Equal(t, appsetstatus.ReasonInvalidSettings, appsetstatus.FailedWith(err, "").Reason)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.active, strategy.Active())
			assert.Equal(t, test.reverse, strategy.ReverseDeletion())
			assertWarning(t, test.warning, strategy.Warnings())
		})
	}
}

func assertWarning(t *testing.T, want string, warnings []string) {
	t.Helper()
	if want == "" {
		assert.Empty(t, warnings)
	} else if assert.Len(t, warnings, 1) {
		assert.Contains(t, warnings[0], want)
	}
}

func TestStepMatching(t *testing.T) {
	strategy, err := strategyOf("", rollingSpec(
		`{"matchExpressions":[{"key":"env","operator":"In","values":["dev","qa",""]},{"key":"zone","operator":"NotIn","values":["eu"]}]}`,
		`{"matchExpressions":[{"key":"env","operator":"In","values":["qa"]}]}`,
		`{}`), true)
	require.NoError(t, err)
	for labels, want := range map[string]int{`{"env":"qa"}`: 1, `{"env":"qa","zone":"eu"}`: 2, `{"env":"prod"}`: 3, `{}`: 3} {
		got, _ := strategy.groupOf(&argo.Application{ObjectMeta: metav1.ObjectMeta{Labels: decode[map[string]string]([]byte(labels))}})
		assert.Equal(t, want, got, labels)
	}
}

func TestMaxUpdateOfNineteen(t *testing.T) {
	for written, want := range map[string]int{`null`: unlimited, `0`: 0, `3`: 3, `"0%"`: 0, `"1%"`: 1, `"50%"`: 9, `"200%"`: 19} {
		assert.Equal(t, want, rollingSync(t, written).steps[0].limit(19), written)
	}
}

func TestPrepare(t *testing.T) {
	for spec, want := range map[string]string{
		`{"project":"p"}`:                   `{"project":"p"}`,
		`{"syncPolicy":{"syncOptions":[]}}`: `{"syncPolicy":{"syncOptions":[]}}`,
		`{"syncPolicy":{"automated":{}}}`:   `{"syncPolicy":{"automated":{"enabled":false}}}`,
		`{"syncPolicy":{"automated":{"enabled":true,"prune":true,"new":1},"newer":2},"project":"p"}`: `{"syncPolicy":{"automated":{"enabled":false,"prune":true,"new":1},"newer":2},"project":"p"}`,
	} {
		rendered := &argo.Application{Spec: []byte(spec), Operation: []byte(`{"sync":{}}`)}
		for _, test := range []struct {
			strategy Strategy
			want     string
		}{{rollingSync(t, "1"), want}, {waves(t), spec}} {
			prepared, err := test.strategy.Prepare(rendered)
			require.NoError(t, err)
			assert.JSONEq(t, test.want, string(prepared.Spec))
			assert.Nil(t, prepared.Operation)
			assert.Empty(t, prepared.Annotations)
		}
		untouched, err := Strategy{}.Prepare(rendered)
		require.NoError(t, err)
		assert.Equal(t, &argo.Application{Spec: []byte(spec), Operation: []byte(`{"sync":{}}`)}, untouched)
	}
	_, err := rollingSync(t, "1").Prepare(&argo.Application{Spec: []byte(`{"syncPolicy":{"automated":true}}`)})
	assert.ErrorContains(t, err, "spec.syncPolicy")
}

func TestPrepareChecksWhatATemplateAsksOfReleases(t *testing.T) {
	ignoring := func(rule string) string { return `{"ignoreApplicationDifferences":[` + rule + `]}` }
	for name, test := range map[string]struct{ key, value, spec, failure string }{
		"a soak":                        {appsetstatus.AnnotationSoak, "48h", `{}`, ""},
		"a negative soak":               {appsetstatus.AnnotationSoak, "-1m", `{}`, "not a duration"},
		"a deadline in days":            {appsetstatus.AnnotationDeadline, "2d", `{}`, "not a duration"},
		"gates":                         {appsetstatus.AnnotationGates, "smoke, errors", `{}`, ""},
		"a gate that is no name":        {appsetstatus.AnnotationGates, "[smoke]", `{}`, "not a list"},
		"a misspelt approval":           {appsetstatus.AnnotationApproval, "true", `{}`, `neither "required" nor empty`},
		"an approval, a source ignored": {appsetstatus.AnnotationApproval, "required", ignoring(`{"jsonPointers":["/spec/source/helm"]}`), "remove one of the two"},
		"and by jq":                     {appsetstatus.AnnotationApproval, "required", ignoring(`{"jqPathExpressions":[".spec.sources[].helm"]}`), "remove one of the two"},
		"that of another Application":   {appsetstatus.AnnotationApproval, "required", ignoring(`{"name":"db","jsonPointers":["/spec/source"]}`), ""},
		"something else ignored":        {appsetstatus.AnnotationApproval, "required", ignoring(`{"jsonPointers":["/spec/syncPolicy"]}`), ""},
	} {
		t.Run(name, func(t *testing.T) {
			strategy, err := strategyOf("true", test.spec, false)
			require.NoError(t, err)
			app := &argo.Application{ObjectMeta: placed("web", 1), Spec: []byte(`{}`)}
			app.Annotations[test.key] = test.value
			if _, err = strategy.Prepare(app); test.failure == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, test.failure)
			assert.Equal(t, appsetstatus.ReasonInvalidSettings, appsetstatus.FailedWith(err, "").Reason)
		})
	}
}

func TestWaveThatIsNotANumberFails(t *testing.T) {
	for _, wave := range []string{"", "first", "1.5", " 1", "<no value>", "99999999999999999999"} {
		app := &argo.Application{Spec: []byte(`{}`)}
		app.Annotations = map[string]string{common.AnnotationSyncWave: wave}
		_, err := waves(t).Prepare(app)
		require.ErrorContains(t, err, `"`+wave+`"`)
		assert.Equal(t, appsetstatus.ReasonInvalidWave, appsetstatus.FailedWith(err, "").Reason)
		_, err = rollingSync(t, "1").Prepare(app)
		assert.NoError(t, err)
	}
}

func TestWavesWithoutTheOptInAreFlagged(t *testing.T) {
	rendered := func(second int) iter.Seq[*argo.Application] {
		return slices.Values([]*argo.Application{{}, {ObjectMeta: placed("b", second)}})
	}
	assertWarning(t, appsetstatus.AnnotationSyncWaves, Strategy{}.UnusedWaves(rendered(1)))
	assert.Empty(t, Strategy{}.UnusedWaves(rendered(0)))
	assert.Empty(t, waves(t).UnusedWaves(rendered(1)))
}

func TestDeletionGoesInReverse(t *testing.T) {
	app := func(name string, group int) *argo.Application {
		return &argo.Application{ObjectMeta: placed(name, group)}
	}
	db, api, web, cdn, stray := app("db", 1), app("api", 2), app("web", 3), app("cdn", 3), app("stray", -4)
	web.DeletionTimestamp = &metav1.Time{Time: epoch}
	type apps = []*argo.Application
	doomed := func(apps ...*argo.Application) (doomed []Doomed) {
		for _, app := range apps {
			doomed = append(doomed, Doomed{Live: app})
		}
		return doomed
	}
	for _, strategy := range []Strategy{waves(t), rollingSync(t, "1", "1", "1")} {
		assert.Equal(t, apps{web, cdn}, strategy.NextDeletions(doomed(stray, api, web, db, cdn)))
		assert.Equal(t, apps{web}, strategy.NextDeletions(doomed(api, web, db)), "a terminating Application still holds the others")
		assert.Equal(t, apps{db}, strategy.NextDeletions(doomed(db, stray)))
		assert.Equal(t, apps{stray}, strategy.NextDeletions(doomed(stray)))
	}
	assert.Equal(t, apps{db, api}, Strategy{}.NextDeletions(doomed(db, api)))
}

func FuzzMaxUpdate(f *testing.F) {
	for _, seed := range []string{"10%", "-1%", "%", "2", "2147483647%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strategy, err := strategyOf("", rollingSpec(`{"maxUpdate":`+string(encode(text))+`}`), true); err == nil {
			limit := strategy.steps[0].limit(100)
			assert.True(t, 0 <= limit && limit <= 100, "%q allows %d of 100", text, limit)
		}
	})
}
