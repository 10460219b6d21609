package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestPauseAndResumeASet(t *testing.T) {
	const pause, resume, endRollback = appsetstatus.ActionPause, appsetstatus.ActionResume, appsetstatus.ActionEndRollback
	type spec = appsetstatus.RequestSpec
	rolledBack := func(set *setclient.Set) { set.Status.RolledBackTo = 1 }
	for name, test := range map[string]struct {
		args string
		edit func(*setclient.Set)
		// asked has no action if no request may be made.
		asked spec
		want  string
		code  int
	}{
		"pause":       {"pause shop --reason incident", nil, spec{Action: pause, Reason: "incident"}, "Paused the set: incident (alice).\n", 0},
		"no reason":   {"pause shop", nil, spec{Action: pause, Reason: "no reason was given"}, "Paused the set", 0},
		"for a time":  {"pause shop eu -m x --for 1h", nil, spec{Action: pause, Reason: "x", Application: "eu", Seconds: 3600}, "eu: x (alice), until 1 Jan 13:00:00 UTC", 0},
		"in the past": {"pause shop --for=-1h", nil, spec{}, "--for is -1h0m0s", command.ExitCouldNotRun},
		"observed": {"pause shop -m x", func(s *setclient.Set) { s.Status.Comparison = &appsetstatus.Comparison{} },
			spec{Action: pause, Reason: "x"}, "has no effect", command.ExitFailed},
		"false":        {"pause shop -m false", nil, spec{}, "would mean that nothing is paused", command.ExitCouldNotRun},
		"no":           {"pause shop -m No", nil, spec{}, "would mean that nothing is paused", command.ExitCouldNotRun},
		"unknown":      {"pause shop oslo -m x", nil, spec{Action: pause, Reason: "x", Application: "oslo"}, `has no Application "oslo"`, command.ExitFailed},
		"resume twice": {"resume shop", nil, spec{Action: resume}, "Found no pause of the set", 0},
		"a rollback":   {"resume shop --timeout 0", rolledBack, spec{Action: endRollback}, "is recorded", 0},
		"the pause first": {"resume shop", func(s *setclient.Set) { rolledBack(s); s.Status.Pauses = []appsetstatus.Pause{{Reason: "x"}} },
			spec{Action: resume}, "stays rolled back to release 1", 0},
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
			var asked []spec
			if test.asked.By = "alice"; test.asked.Action != "" {
				asked = []spec{test.asked}
			}
			assert.Equal(t, asked, cluster.asked())
			assert.Empty(t, cluster.patches)
		})
	}
}

func TestResumeRemovesTheAnnotationAndLeavesARollback(t *testing.T) {
	cluster := newMockCluster(t, stagedSet(newCommit))
	cluster.sets[0].Annotations, cluster.sets[0].Status.RolledBackTo = map[string]string{appsetstatus.AnnotationPaused: "earlier"}, 1
	out, errOut, code := cli(t, "resume shop")
	assert.Zero(t, code, errOut)
	assert.Contains(t, out, "Removed the annotation that paused shop: earlier")
	assert.Equal(t, []metav1.ObjectMeta{{UID: "uid-shop", Annotations: map[string]string{appsetstatus.AnnotationPaused: ""}}}, cluster.patches)
	assert.Empty(t, cluster.requests)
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
