package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestPauseAndResumeASet(t *testing.T) {
	paused := func(set *setclient.Set) {
		set.Annotations = map[string]string{appsetstatus.AnnotationPaused: "earlier"}
	}
	for name, test := range map[string]struct {
		args string
		edit func(*setclient.Set)
		// written is nil if nothing may be, and empty for a removal.
		written *string
		want    string
		code    int
	}{
		"pause":        {"pause shop --reason incident", nil, new("incident (alice)"), "The set shop is paused: incident (alice)\n", 0},
		"no reason":    {"pause shop", nil, new("no reason was given (alice)"), "is paused", 0},
		"again":        {"pause shop -m later", paused, new("later (alice)"), "It was already paused: earlier", 0},
		"observed":     {"pause shop -m x", func(s *setclient.Set) { s.Status.Comparison = &appsetstatus.Comparison{} }, new("x (alice)"), "has no effect", exitFailed},
		"no status":    {"pause shop -m x", func(s *setclient.Set) { s.Status = appsetstatus.Status{} }, new("x (alice)"), "has no effect", exitFailed},
		"false":        {"pause shop -m false", nil, nil, "would mean that nothing is paused", exitCouldNotRun},
		"no":           {"pause shop -m No", nil, nil, "would mean that nothing is paused", exitCouldNotRun},
		"not created":  {"pause shop eu", nil, nil, `owns no Application "eu"`, exitCouldNotRun},
		"resume":       {"resume shop", paused, new(""), "The set shop is resumed. It was paused: earlier", 0},
		"resume twice": {"resume shop", nil, nil, "has no pause of its own", 0},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newMockCluster(t, stagedSet(newCommit))
			cluster.user = "alice"
			if test.edit != nil {
				test.edit(cluster.sets[0])
			}
			out, errOut, code := cli(t, test.args)
			assert.Equal(t, test.code, code)
			assert.Contains(t, out+errOut, test.want)
			var patches []metav1.ObjectMeta
			if test.written != nil {
				patches = []metav1.ObjectMeta{{UID: "uid-shop", Annotations: map[string]string{appsetstatus.AnnotationPaused: *test.written}}}
			}
			assert.Equal(t, patches, cluster.patches)
		})
	}
}

func TestGetAndDescribeShowAPause(t *testing.T) {
	for name, test := range map[string]struct {
		annotation string
		comparison *appsetstatus.Comparison
		want       string
	}{
		"paused":     {"incident", nil, `(?s)Ready,Paused\s.*paused: incident`},
		"not paused": {" Off ", nil, `Ready\s`},
		"observed":   {"incident", &appsetstatus.Comparison{}, `(?s)Ready\s.*its pause has no effect`},
	} {
		t.Run(name, func(t *testing.T) {
			set := managedSet("shop", readyApp("cart"))
			set.Annotations, set.Status.Comparison = map[string]string{appsetstatus.AnnotationPaused: test.annotation}, test.comparison
			newMockCluster(t, set)
			for _, command := range []string{"get", "get shop", "describe shop"} {
				out, _, _ := cli(t, command)
				assert.Regexp(t, test.want, out, command)
				assert.Equal(t, name == "paused", strings.Contains(out, "Paused"), out)
			}
		})
	}
}
