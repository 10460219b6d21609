package release

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const setKey = scriptPrefix + "argoproj.io_ApplicationSet"

func setScript(source string) Scripts { return Scripts{Data: map[string]string{setKey: source}} }

func TestScriptsComeAndGoWithoutATrace(t *testing.T) {
	for name, test := range map[string]struct {
		data map[string]string
		// refusal is part of the error without Overwrite.
		refusal string
	}{
		"no data":                       {},
		"other keys":                    {data: map[string]string{"url": "x", scriptPrefix + "argoproj.io_Application": "mine"}},
		"the same script, from Git":     {data: map[string]string{setKey: "v1"}},
		"a customization but no script": {data: map[string]string{customizationsKey: "argoproj.io/*: {ignoreDifferences: x}"}},
		"a script for another kind":     {data: map[string]string{customizationsKey: "argoproj.io/Application: {health.lua: mine}"}},
		"a script under the key":        {map[string]string{setKey: "mine"}, "the key " + setKey},
		"a script for all kinds":        {map[string]string{scriptPrefix + "all": "mine"}, "health.all"},
		"a script in the YAML":          {map[string]string{customizationsKey: "argoproj.io/ApplicationSet: {health.lua: mine}"}, `"argoproj.io/ApplicationSet"`},
		"a wildcard in the YAML":        {map[string]string{customizationsKey: "argoproj.io/*: {health.lua: mine}"}, `"argoproj.io/*"`},
	} {
		t.Run(name, func(t *testing.T) {
			settings, wanted := &corev1.ConfigMap{Data: maps.Clone(test.data)}, setScript("v1")
			if wanted.Overwrite = test.refusal != ""; wanted.Overwrite {
				err := setScript("v1").applyTo(settings.DeepCopy())
				require.ErrorAs(t, err, new(setclient.Refusal))
				assert.ErrorContains(t, err, test.refusal)
			}
			require.NoError(t, wanted.applyTo(settings))
			assert.Equal(t, "v1", settings.Data[setKey])
			once := settings.DeepCopy()
			require.NoError(t, wanted.applyTo(settings))
			assert.Equal(t, once, settings)

			require.NoError(t, Scripts{}.applyTo(settings))
			assert.True(t, maps.Equal(test.data, settings.Data), "left: %v", settings.Data)
			assert.Empty(t, settings.Annotations)
		})
	}
}

func TestAnUpgradeKeepsTheReplacedScript(t *testing.T) {
	settings := &corev1.ConfigMap{Data: map[string]string{setKey: "mine"}}
	for _, version := range []string{"v1", "v2"} {
		require.NoError(t, Scripts{Data: setScript(version).Data, Overwrite: true}.applyTo(settings))
		assert.Equal(t, version, settings.Data[setKey])
	}
	require.NoError(t, Scripts{}.applyTo(settings))
	assert.Equal(t, "mine", settings.Data[setKey])
}

func TestAnEditedScriptIsTheUsers(t *testing.T) {
	settings := &corev1.ConfigMap{}
	require.NoError(t, setScript("v1").applyTo(settings))
	require.NoError(t, setScript("v2").applyTo(settings))
	settings.Data[setKey] += " and a line of mine"

	require.ErrorAs(t, setScript("v3").applyTo(settings.DeepCopy()), new(setclient.Refusal))
	require.NoError(t, Scripts{}.applyTo(settings))
	assert.Equal(t, "v2 and a line of mine", settings.Data[setKey])
}

func TestADamagedLedgerIsRefused(t *testing.T) {
	settings := &corev1.ConfigMap{}
	settings.Annotations = map[string]string{ledgerAnnotation: "{"}
	assert.ErrorContains(t, Scripts{}.applyTo(settings), ledgerAnnotation)
}
