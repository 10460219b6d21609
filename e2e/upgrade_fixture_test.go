package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

const (
	recordingsDir     = "testdata/upgrade"
	recordedNamespace = "recorded-home"
	recordedSet       = "shop"
	recordedGitURL    = "http://127.0.0.1:8800/git"
)

var recordedTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// newReleasedCluster starts a cluster whose CRDs have the status fields of the release, and so prune all newer ones.
func newReleasedCluster(t *testing.T) *sandbox.Cluster {
	cluster := newEmptyCluster(t, sandbox.Options{})
	require.NoError(t, installAllCRDs(t.Context(), cluster))
	w := newWorldIn(t, cluster)
	read := func(name string) *apiextensionsv1.CustomResourceDefinition {
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(w.get(kindCRD, name).Object, &crd))
		return &crd
	}
	statusFields := func(crd *apiextensionsv1.CustomResourceDefinition) map[string]apiextensionsv1.JSONSchemaProps {
		return crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"].Properties
	}
	text, err := os.ReadFile(filepath.Join(recordingsDir, "report-crd.yaml"))
	require.NoError(t, err)
	var releasedReports apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.UnmarshalStrict(text, &releasedReports))

	// The fields that a release adds to a set's status are those of its reports, apart from the conditions.
	releasedSets := read(setCRD)
	fields := statusFields(releasedSets)
	for name := range statusFields(read(reportCRD)) {
		switch field, released := statusFields(&releasedReports)[name]; {
		case !released:
			delete(fields, name)
		case name != "conditions":
			field.Description = fields[name].Description // It marks the field as ours.
			fields[name] = field
		}
	}
	require.NoError(t, crds.Replace(t.Context(), cluster.Config(), releasedSets))
	require.NoError(t, crds.Replace(t.Context(), cluster.Config(), &releasedReports))
	w.deleteCRDs(releaseCRD, requestCRD)
	return cluster
}

// readRecording returns one object a line, the set first. Its times are moved so that the last was a minute ago.
func readRecording(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join(recordingsDir, name))
	require.NoError(t, err)
	if filepath.Ext(name) == ".gz" {
		reader, err := gzip.NewReader(bytes.NewReader(data))
		require.NoError(t, err)
		data, err = io.ReadAll(reader)
		require.NoError(t, err)
	}
	parse := func(text string) time.Time {
		moment, err := time.Parse(time.RFC3339, text)
		require.NoError(t, err)
		return moment
	}
	shift := time.Since(parse(slices.Max(recordedTime.FindAllString(string(data), -1)))) - time.Minute
	return recordedTime.ReplaceAllStringFunc(string(data), func(text string) string {
		return parse(text).Add(shift).Format(time.RFC3339)
	})
}

// restoreRecording stores the objects of a recording in the world's namespace.
func restoreRecording(w *world, recording string) {
	recording = strings.ReplaceAll(recording, recordedNamespace, w.namespace)
	decode := func(line string) *unstructured.Unstructured {
		object := &unstructured.Unstructured{}
		require.NoError(w.t, object.UnmarshalJSON([]byte(line)))
		return object
	}
	first, dependents, _ := strings.Cut(recording, "\n")
	set := decode(first)
	restored := restoreSet(w, set)
	for line := range strings.Lines(strings.ReplaceAll(dependents, string(set.GetUID()), string(restored.GetUID()))) {
		recorded := decode(line)
		object := withoutIdentity(recorded)
		require.NoError(w.t, w.client.Create(w.ctx(), object))
		require.Equal(w.t, recorded.Object["status"], object.Object["status"], "the status of %s was not stored whole", object.GetName())
		if recorded.GetDeletionTimestamp() != nil {
			require.NoError(w.t, w.client.Delete(w.ctx(), object))
		}
	}
}

// restoreSet also restores the generation, which the status names, by changing the spec that often.
func restoreSet(w *world, recorded *unstructured.Unstructured) *unstructured.Unstructured {
	specAt := func(generation int64) any {
		if generation == recorded.GetGeneration() {
			return recorded.Object["spec"]
		}
		return map[string]any{"placeholder": generation}
	}
	set := withoutIdentity(recorded)
	set.Object["spec"] = specAt(1)
	require.NoError(w.t, w.client.Create(w.ctx(), set))
	for set.GetGeneration() < recorded.GetGeneration() {
		set.Object["spec"] = specAt(set.GetGeneration() + 1)
		require.NoError(w.t, w.client.Update(w.ctx(), set))
	}
	set.Object["status"] = recorded.Object["status"]
	require.NoError(w.t, w.client.Status().Update(w.ctx(), set))
	require.Subset(w.t, set.Object["status"], recorded.Object["status"], "the status of the set was not stored whole")
	return set
}

// withoutIdentity returns a copy that can be created.
func withoutIdentity(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetCreationTimestamp(metav1.Time{})
	object.SetDeletionTimestamp(nil)
	object.SetDeletionGracePeriodSeconds(nil)
	return object
}
