package check_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	yamlnode "go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/check"
)

const serviceURL = "https://api.example.com"

// needLiveObjects are the cases whose first step reads what only a cluster has.
var needLiveObjects = []string{"clusters-decision-resource"}

// exponent matches what the recordings' writer takes for a string, and Go's reader for a number.
var exponent = regexp.MustCompile(`(?m): (\d+e[+-]?\d+)$`)

type conformanceStep struct {
	Set   json.RawMessage
	Given []json.RawMessage
	HTTP  map[string]struct {
		Status  int
		Headers map[string]string
		Body    json.RawMessage
	}
	Want struct {
		Applications *[]string
		Contains     map[string]string
		Failures     []wantedFailure
	}
}

type wantedFailure struct{ Name, Stage, Reason, Mentions string }

// recordedApplication is what a user relies on in an Application.
type recordedApplication struct {
	Name                string
	Labels, Annotations map[string]string
	Finalizers          []string
	Spec, Operation     any
}

func TestFirstStepsOfConformanceCases(t *testing.T) {
	recordings, err := filepath.Glob("../../e2e/testdata/conformance/*.stock.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	for _, recording := range recordings {
		stem := strings.TrimSuffix(recording, ".stock.yaml")
		if !slices.Contains(needLiveObjects, filepath.Base(stem)) {
			t.Run(filepath.Base(stem), func(t *testing.T) { checkFirstStep(t, stem) })
		}
	}
}

func checkFirstStep(t *testing.T, stem string) {
	var step conformanceStep
	service := httptest.NewServer(http.HandlerFunc(step.reply))
	defer service.Close()
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return []byte(strings.ReplaceAll(string(data), serviceURL, service.URL))
	}
	var input struct{ Steps []conformanceStep }
	require.NoError(t, yaml.Unmarshal(quoteLetters(t, read(stem+".yaml")), &input))
	step = input.Steps[0]
	// Read apart, since binary files would not survive JSON.
	var repository struct{ Steps []struct{ Files files } }
	require.NoError(t, yamlnode.Unmarshal(read(stem+".yaml"), &repository))
	var recorded []struct {
		Applications []struct {
			recordedApplication
			Owners []string
		}
	}
	require.NoError(t, yaml.Unmarshal(quoteLetters(t, exponent.ReplaceAll(read(stem+".stock.yaml"), []byte(`: "$1"`))), &recorded))

	inCheckout(t, repository.Steps[0].Files)
	manifests, err := json.Marshal(append(step.Given, step.Set))
	require.NoError(t, err)
	result, err := check.Run(t.Context(), []string{"-"}, check.Options{
		Stdin: strings.NewReader(string(manifests)), Repositories: map[string]string{repoURL: "."}, Complete: true,
	})
	require.NoError(t, err)
	require.Len(t, result.Sets, 1)
	assert.Zero(t, result.Summary.NotChecked)
	step.assertFailures(t, result)

	made := applicationsOf(t, result.Sets[0])
	want, foreign := map[string]recordedApplication{}, []string{}
	for _, app := range recorded[0].Applications {
		if slices.Contains(app.Owners, "ApplicationSet/"+result.Sets[0].Name) {
			want[app.Name] = app.recordedApplication
		} else {
			foreign = append(foreign, app.Name)
		}
	}
	if step.Want.Applications != nil {
		assert.ElementsMatch(t, *step.Want.Applications, slices.AppendSeq(foreign, maps.Keys(made)))
	} else {
		assert.Equal(t, want, made)
	}
	for name, text := range step.Want.Contains {
		asYAML, err := yaml.Marshal(made[name])
		require.NoError(t, err)
		// The writer of the cases puts text of several lines in double quotes, as JSON does.
		asJSON, err := json.Marshal(made[name])
		require.NoError(t, err)
		assert.Contains(t, string(asYAML)+string(asJSON), text)
	}
}

// quoteLetters keeps y and n as strings. They are that to the writer of the cases, but booleans to Go's reader.
func quoteLetters(t *testing.T, data []byte) []byte {
	var quote func(node *yamlnode.Node)
	quote = func(node *yamlnode.Node) {
		if node.Kind == yamlnode.ScalarNode && slices.Contains([]string{"y", "n", "Y", "N"}, node.Value) {
			node.Style = yamlnode.DoubleQuotedStyle
		}
		for _, child := range node.Content {
			quote(child)
		}
	}
	var document yamlnode.Node
	require.NoError(t, yamlnode.Unmarshal(data, &document))
	quote(&document)
	quoted, err := yamlnode.Marshal(&document)
	require.NoError(t, err)
	return quoted
}

func applicationsOf(t *testing.T, set check.Set) map[string]recordedApplication {
	made := map[string]recordedApplication{}
	for _, app := range set.Applications {
		if app.Manifest == nil {
			continue
		}
		var decoded recordedApplication
		require.NoError(t, json.Unmarshal(app.Manifest, &decoded))
		require.NoError(t, json.Unmarshal(app.Manifest, &struct{ Metadata any }{&decoded}))
		made[app.Name] = decoded
	}
	return made
}

func (s *conformanceStep) assertFailures(t *testing.T, result *check.Result) {
	if len(s.Want.Failures) == 0 {
		assert.Zero(t, result.Summary.Errors, "%q", findings(result))
	}
	for _, want := range s.Want.Failures {
		assert.True(t, slices.ContainsFunc(result.Sets[0].Applications, func(app check.Application) bool {
			got := appsetstatus.FindCondition(app.Conditions, want.Stage)
			return got.Status == metav1.ConditionFalse && cmp.Or(want.Name, app.Name) == app.Name &&
				cmp.Or(want.Reason, string(got.Reason)) == string(got.Reason) && strings.Contains(got.Message, want.Mentions)
		}), "want %+v among %q", want, findings(result))
	}
}

func (s *conformanceStep) reply(w http.ResponseWriter, r *http.Request) {
	canned, ok := s.HTTP[r.URL.RequestURI()]
	if !ok {
		canned, ok = s.HTTP[r.URL.EscapedPath()]
	}
	if !ok {
		canned.Status, canned.Body = http.StatusNotFound, json.RawMessage(`{"message": "Not Found"}`)
	}
	w.Header().Set("Content-Type", "application/json")
	for key, value := range canned.Headers {
		w.Header().Set(key, value)
	}
	w.WriteHeader(cmp.Or(canned.Status, http.StatusOK))
	_, _ = w.Write(canned.Body)
}
