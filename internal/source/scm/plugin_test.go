package scm

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func mockPlugin(f *forge) http.Handler {
	api := newMockAPI(plainRefusal)
	api.route("POST /api/v1/getparams.execute", "", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Type") != "application/json" {
			refusing(http.StatusUnsupportedMediaType)(w, r)
			return
		}
		rows := []object{}
		for _, repo := range f.repos {
			rows = append(rows, object{"name": repo.name, "owner": object{"id": repo.id}})
		}
		writeJSON(w, http.StatusOK, object{"output": object{"parameters": rows}})
	})
	return api.guarded("Authorization", "Bearer "+goodToken)
}

func TestAPluginGetsTheSetsNameAndInput(t *testing.T) {
	f := newFixture(t, mockPlugin(shop()), goodToken, Options{})
	withInput := inventory.with(`"input":{"parameters":{"id":12345678901234567890,"zones":["a"]}}`)
	items, err := f.run(t, withInput)
	require.NoError(t, err)
	assert.Equal(t, Item{Key: "cart", Params: object{"name": "cart", "owner": object{"id": 1.0}}}, items[0])

	items[0].Params["name"] = "changed by the caller"
	assert.Equal(t, []string{"cart", "empty", "docs", "ledger"}, f.keys(t, withInput))
	f.request.SetName = "other"
	f.keys(t, inventory)
	assert.Equal(t, []string{
		`POST /api/v1/getparams.execute {"applicationSetName":"shop","input":{"parameters":{"id":12345678901234567890,"zones":["a"]}}}`,
		`POST /api/v1/getparams.execute {"applicationSetName":"other","input":{}}`,
	}, f.seen())
}

func TestPluginReplies(t *testing.T) {
	for reply, want := range map[string][]string{
		`{"output":{"parameters":[]}}`:                          nil,
		`{"output":{"parameters":null}}`:                        nil,
		`{"output":{}}`:                                         nil,
		`{"Output":{"Parameters":[{"name":"a"}]}}`:              {"a"},
		`{"output":{"parameters":[{"name":"a"},{"name":"a"}]}}`: {"0", "1"},
		`{"output":{"parameters":[{"name":"a"},{}]}}`:           {"0", "1"},
		`{"output":{"parameters":[{"name":"a\nb"}]}}`:           {"0"},
	} {
		items, err := pluginItems([]byte(reply), 10)
		require.NoError(t, err, reply)
		assert.Equal(t, want, keysOf(items), reply)
	}
	for reply, want := range map[string]string{
		`{"error":"down"}`:                    "no output.parameters",
		`{"output":null}`:                     "no output.parameters",
		`{"output":{"params":[{}]}}`:          "no output.parameters",
		`{"output":{"parameters":{}}}`:        "not a list",
		`{"output":{"parameters":[{},null]}}`: "parameters[1] is not an object",
		`{"output":{"parameters":[{}]`:        "not the JSON",
	} {
		assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(pluginItems([]byte(reply), 10)), want, reply)
	}
}

func TestPluginSettings(t *testing.T) {
	for name, test := range map[string]struct {
		key, value string
		reason     appsetstatus.Reason
		want       string
	}{
		"another Secret, trimmed": {key: "token", value: "$own:token"},
		"a timeout":               {key: "requestTimeout", value: "600"},
		"a literal token":         {"token", goodToken, appsetstatus.ReasonInvalidGenerator, "must refer to a Secret"},
		"a missing Secret":        {"token", "$scm:token", appsetstatus.ReasonUnauthorized, `Secret "argocd/scm" does not exist`},
		"a missing key":           {"token", "$own:none", appsetstatus.ReasonUnauthorized, `Secret "argocd/own" has no key "none"`},
		"no address":              {"baseUrl", "", appsetstatus.ReasonInvalidGenerator, "no baseUrl"},
		"a timeout with a unit":   {"requestTimeout", "30s", appsetstatus.ReasonInvalidGenerator, "requestTimeout"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, mockPlugin(shop()), goodToken, Options{StrictTokenRefs: true})
			settings := map[string]string{"baseUrl": f.URL + "/", "token": "$own:token", test.key: test.value}
			f.client.installation = installationOf(configMap(home, "inventory", settings), tokenSecret(goodToken),
				secret(home, "own", map[string]string{"token": goodToken + "\n"}))
			if test.reason == "" {
				assert.Len(t, f.keys(t, inventory), 4)
				return
			}
			assert.Contains(t, failure(t, test.reason)(f.run(t, inventory)), test.want)
		})
	}
}

func TestAPluginHasItsOwnTimeout(t *testing.T) {
	f := newFixture(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), goodToken, Options{})
	f.client.installation = installationOf(secret(home, "argocd-secret", nil),
		configMap(home, "inventory", map[string]string{"baseUrl": f.URL, "token": "$none", "requestTimeout": "1"}))
	assert.Equal(t, `plugin at 127.0.0.1: parameters from "inventory": no complete reply within 1s`,
		failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, inventory)))
}

func FuzzPluginItems(f *testing.F) {
	f.Add([]byte(`{"output":{"parameters":[{"name":"a","b":[1]},{"name":"0"}]}}`))
	f.Add([]byte(`{"output":{"parameters":null}}`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		items, err := pluginItems(reply, 10)
		if err != nil {
			require.Empty(t, items)
		}
		keys := map[string]bool{}
		for _, item := range items {
			require.NotNil(t, item.Params)
			keys[item.Key] = true
		}
		require.Len(t, keys, len(items))
	})
}
