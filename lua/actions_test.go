package lua

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	glua "github.com/yuin/gopher-lua"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const (
	waitingSet = `
metadata: {resourceVersion: "7"}
status:
  observedGeneration: 1
  heldDeletions: {digest: 0123abcd}
  applications:
    - {name: eu, rollout: {approval: {release: f00dfeed00000009}}}
    - {name: us, rollout: {approval: {release: "0000000000000000"}}}
    - {name: staging, rollout: {approval: {release: aaaaaaaaaaaaaaaa, at: "2026-01-01T00:00:00Z"}}}`
	pausedSet     = `{metadata: {}, status: {observedGeneration: 1, pauses: [{reason: why}], rolledBackTo: 1}}`
	rolledBackSet = `{metadata: {}, status: {observedGeneration: 1, pauses: [{application: eu, reason: why}], rolledBackTo: 1, releases: [{number: 2}]}}`
	settledSet    = `{metadata: {annotations: {appsetstatus.io/paused: why}}, status: {observedGeneration: 1}}`
	// The entries of these two are in reports.
	largeSet = `{metadata: {}, status: {observedGeneration: 1, summary: {omitted: 9}}}`
	resetSet = `{metadata: {}}`
)

// runAction runs a script with the libraries that Argo CD gives it.
func runAction(t *testing.T, name, set string, params map[string]string) (*glua.LTable, error) {
	source := cmp.Or(maps.Collect(Actions)[name], ActionDiscovery)
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(set), &object))
	maps.Copy(object["metadata"].(map[string]any), map[string]any{"namespace": "argocd", "name": "shop", "uid": "uid-shop"})
	state := glua.NewState(glua.Options{SkipOpenLibs: true})
	t.Cleanup(state.Close)
	openDefaultLibraries(state, new(string))
	setFields(converter{state: state}, state.G.Global, map[string]any{"obj": object, "actionParams": params})
	if err := state.DoString(source); err != nil {
		return nil, err
	}
	return state.Get(-1).(*glua.LTable), nil
}

func fieldAt(value glua.LValue, path ...string) glua.LValue {
	for _, key := range path {
		value = value.(*glua.LTable).RawGetString(key)
	}
	return value
}

func TestEachActionOnlyCreatesARequest(t *testing.T) {
	type params = map[string]string
	ids := params{"release": "f00dfeed00000009", "release2": "0000000000000000"}
	for _, test := range []struct {
		action, set string
		params      params
		want        string
	}{
		{"pause", waitingSet, params{"reason": `say "no"`}, `action=Pause reason=say "no"`},
		{"pause", waitingSet, params{"reason": "", "application": "eu"}, "action=Pause application=eu"},
		{"resume", pausedSet, nil, "action=Resume"},
		{"resume", rolledBackSet, nil, "action=EndRollback"},
		{"resume", rolledBackSet, params{"application": "us"}, "action=Resume application=us"},
		{"refresh", waitingSet, nil, "action=Refresh"},
		{"confirm", waitingSet, params{"digest": "0123abcd"}, "action=Confirm deletions=0123abcd"},
		{"confirm", resetSet, params{"digest": "beef"}, "action=Confirm deletions=beef"},
		{"approve", waitingSet, ids, "action=Approve approvals=0000000000000000,f00dfeed00000009"},
		{"approve", largeSet, ids, "action=Approve approvals=0000000000000000,f00dfeed00000009"},
		{"rollback", waitingSet, params{"release": "3", "reason": "errors"}, "action=RollBack reason=errors release=3"},
		{"promote", waitingSet, params{"release": "4"}, "action=Promote release=4"},
	} {
		impacted, err := runAction(t, test.action, test.set, test.params)
		require.NoError(t, err, test)
		require.Equal(t, 1, impacted.Len())
		made := impacted.RawGetInt(1)
		assert.Equal(t, "create", fieldAt(made, "operation").String())
		assert.Equal(t, "uid-shop", fieldAt(made, "resource", "metadata", "labels", appsetstatus.LabelSetUID).String())
		var fields []string
		fieldAt(made, "resource", "spec").(*glua.LTable).ForEach(func(key, value glua.LValue) {
			if list, isList := value.(*glua.LTable); isList {
				value = glua.LString(list.RawGetInt(1).String() + "," + list.RawGetInt(2).String())
			}
			if key.String() != "by" {
				fields = append(fields, key.String()+"="+value.String())
			}
		})
		slices.Sort(fields)
		assert.Equal(t, test.want, strings.Join(fields, " "))
	}
}

func TestActionsRefuseWhatWasNotShown(t *testing.T) {
	for _, test := range []struct{ action, set, param, value, want string }{
		{"approve", waitingSet, "release", "1111111111111111", "does not wait"},
		{"approve", waitingSet, "release", "aaaaaaaaaaaaaaaa", "does not wait"},
		{"approve", largeSet, "release", "f00dfeed", "16 hexadecimal digits"},
		{"approve", largeSet, "release", "", "16 hexadecimal digits"},
		{"resume", settledSet, "application", "", "in Git"},
		{"rollback", waitingSet, "release", "", "give the number"},
		{"promote", waitingSet, "release", "1.5", "give the number"},
		{"confirm", waitingSet, "digest", "beef", "not the digest"},
		{"confirm", settledSet, "digest", "beef", "not the digest"},
		{"confirm", waitingSet, "digest", "", "give the digest"},
	} {
		_, err := runAction(t, test.action, test.set, map[string]string{test.param: test.value})
		assert.ErrorContains(t, err, test.want, test)
	}
	_, err := runAction(t, "approve", waitingSet, nil)
	assert.ErrorContains(t, err, "give the id")
}

func TestDiscoveryOffersWhatMayHaveAUse(t *testing.T) {
	for set, want := range map[string][]string{
		waitingSet:    {"approve", "confirm", "pause", "refresh"},
		pausedSet:     {"refresh", "resume"},
		rolledBackSet: {"pause", "promote", "refresh", "resume", "rollback"},
		largeSet:      {"approve", "pause", "refresh"},
		resetSet:      {"approve", "confirm", "pause", "promote", "refresh", "resume", "rollback"},
	} {
		offered, err := runAction(t, "discovery", set, nil)
		require.NoError(t, err)
		var enabled []string
		offered.ForEach(func(name, action glua.LValue) {
			if fieldAt(action, "disabled") == glua.LFalse {
				enabled = append(enabled, name.String())
			}
		})
		assert.ElementsMatch(t, want, enabled, set)
	}
}
