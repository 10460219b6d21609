package e2e

import (
	"bufio"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// limitsMemoryCap is in MiB. The cap on time is the harness's patience.
const limitsMemoryCap = 512

// loweredLimits are for the flags whose defaults would take long to reach.
var loweredLimits = map[string][]string{"--max-set-cpu": {"--max-set-cpu=1s"}, "--template-timeout": {"--template-timeout=1s"}}

// limitsCases each return a set named runaway, and the flag of the limit that it runs into.
var limitsCases = map[string]func(w *world) (set, flag string){
	"a matrix of a billion rows": func(*world) (string, string) {
		list := func(key string) string { return strings.ReplaceAll(fleetList(1000), `"name"`, key) }
		matrix := func(a, b string) string { return `{matrix: {generators: [` + a + `, ` + b + `]}}` }
		return fleetSet("runaway", matrix(list("name"), matrix(list("b"), list("c")))), "--max-applications"
	},
	"a YAML alias bomb": func(w *world) (string, string) {
		bomb := "name: bomb\na0: &a0 boom\n"
		for i := range 12 {
			bomb += fmt.Sprintf("a%[1]d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
		}
		w.commit("bomb", map[string]string{"rows.json": bomb})
		return fleetSet("runaway", fleetFile("$GIT/bomb")), "--max-git-file-bytes"
	},
	"a huge repeat": func(*world) (string, string) {
		return fleetSetWithPath("runaway", fleetList(1000), `{{repeat 2000000000 .name}}`), "--max-set-memory-bytes"
	},
	"nested loops that write": func(*world) (string, string) {
		return fleetSetWithPath("runaway", fleetList(1), nestedLoops(strings.Repeat("x", 100))), "--max-application-bytes"
	},
	"silent nested loops in each of many rows": func(*world) (string, string) {
		return fleetSetWithPath("runaway", fleetList(1000), nestedLoops("")), "--template-timeout"
	},
	"a dense file": func(w *world) (string, string) {
		w.commit("dense", map[string]string{"rows.json": "name: a\nlist: [" + strings.Repeat("1,", 4_000_000) + "1]"})
		return fleetSet("runaway", fleetFile("$GIT/dense")), "--max-set-memory-bytes"
	},
	"a glob that takes for ever": func(w *world) (string, string) {
		w.commit("glob", map[string]string{"rows.json": fleetRows(0, 1)})
		pattern := `":(glob)` + strings.Repeat("{,}", 40) + `nothing"`
		return fleetSet("runaway", strings.Replace(fleetFile("$GIT/glob"), "rows.json", pattern, 1)), "--max-set-cpu"
	},
	"an endless reply of a plugin": func(w *world) (string, string) {
		return fleetSet("runaway", serveEndlessPlugin(w)), "--max-http-reply-bytes"
	},
	"an endless reply of an SCM provider": func(w *world) (string, string) {
		url := w.serveHTTP(endlessly("application/json", `[`, `{"name":"again"},`))
		w.apply("apiVersion: v1\nkind: Secret\nmetadata: {name: github}\nstringData: {token: static-token}")
		generator := `{scmProvider: {github: {organization: shop, api: "` + url + `", tokenRef: {secretName: github, key: token}}}}`
		return fleetSet("runaway", generator), "--max-http-reply-bytes"
	},
	"an endless listing of Git refs": func(w *world) (string, string) {
		return fleetSet("runaway", serveEndlessRefs(w)), "--max-git-fetch-bytes"
	},
	"an endless Git pack": func(w *world) (string, string) {
		return fleetSet("runaway", serveEndlessPack(w)), "--max-git-fetch-bytes"
	},
}

// serveEndlessPlugin returns a generator. Sets share no request, since each sends its own name.
func serveEndlessPlugin(w *world) string {
	url := w.serveHTTP(endlessly("application/json", `{"output":{"parameters":[`, `{"name":"again"},`))
	w.apply(`
apiVersion: v1
kind: Secret
metadata: {name: plugin, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {token: static-token}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: plugin}
data: {baseUrl: "` + url + `", token: "$plugin:token", requestTimeout: "90"}`)
	return `{plugin: {configMapRef: {name: plugin}}}`
}

// serveEndlessRefs returns a generator, on a server of its own. The refs differ, so that each takes memory.
func serveEndlessRefs(w *world) string {
	return fleetFile(w.serveHTTP(func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
		buffered := bufio.NewWriterSize(reply, 100<<10)
		_, err := buffered.WriteString(gitPacket("# service=git-upload-pack") + "0000" + gitPacket(markedRevision+" HEAD\x00ofs-delta"))
		for i := 0; err == nil; i++ {
			_, err = buffered.WriteString(gitPacket(markedRevision + " refs/heads/" + strconv.Itoa(i)))
		}
	}) + "/repo")
}

// serveEndlessPack returns a generator, on a server of its own.
func serveEndlessPack(w *world) string {
	w.commit("repo", map[string]string{"rows.json": fleetRows(0, 1)})
	const packChannel = "\x01"
	routes := http.NewServeMux()
	routes.Handle("GET /", w.git)
	routes.Handle("POST /", endlessly("application/x-git-upload-pack-result", gitPacket("NAK"), gitPacket(packChannel+strings.Repeat("x", 8000))))
	return fleetFile(w.serveHTTP(routes.ServeHTTP) + "/repo")
}

func gitPacket(text string) string { return fmt.Sprintf("%04x%s\n", len(text)+5, text) }

func nestedLoops(body string) string {
	return strings.Repeat(`{{range until 10000}}`, 3) + body + strings.Repeat(`{{end}}`, 3)
}

func endlessly(contentType, start, repeated string) http.HandlerFunc {
	more := []byte(strings.Repeat(repeated, 100<<10/len(repeated)))
	return func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Type", contentType)
		for _, err := reply.Write([]byte(start)); err == nil; {
			_, err = reply.Write(more)
		}
	}
}

func TestLimitsRefuseARunawaySetAlone(t *testing.T) {
	t.Parallel()
	for name, prepare := range limitsCases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			runaway, flag := prepare(w)
			peakMiB := startCappedController(w, loweredLimits[flag]...).peakMiB
			w.apply(fleetSet("bystander", fleetList(1)))
			w.waitForApplications("bystander-00000")

			started := time.Now()
			w.apply(runaway)
			w.markHealthy("bystander-00000")
			w.eventually(func(t assert.TestingT) {
				require.LessOrEqual(w.t, peakMiB(), limitsMemoryCap, "the controller's memory in MiB")
				assert.NotZero(t, w.set("runaway").Status.Summary.Failed)
			})
			t.Logf("refused after %.1f s, with a peak of %d MiB", time.Since(started).Seconds(), peakMiB())

			status := w.waitForPhase("runaway", setclient.Stalled).Status
			require.Len(t, status.Failures, 1)
			assert.Equal(t, appsetstatus.ReasonLimitExceeded, status.Failures[0].Reason, status.Failures[0].Message)
			assert.Contains(t, status.Failures[0].Message, flag)
			w.waitForPhase("bystander", setclient.Ready)
			w.apply(fleetSet("bystander", fleetList(2)))
			w.waitForApplications("bystander-00000", "bystander-00001")
			assert.LessOrEqual(t, peakMiB(), limitsMemoryCap, "the controller's memory in MiB")
		})
	}
}

func TestLimitsHoldForManyEndlessRepliesAtOnce(t *testing.T) {
	const count = 12
	t.Parallel()
	for name, serve := range map[string]func(*world) string{
		"of a plugin":  serveEndlessPlugin,
		"of Git packs": serveEndlessPack,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for i := range count {
				w.apply(fleetSet(fmt.Sprint("runaway", i), serve(w)))
			}
			w.commit("rows", map[string]string{"rows.json": fleetRows(0, 1)})
			w.apply(fleetSet("bystander", fleetFile("$GIT/rows")))

			started := time.Now()
			peakMiB := startCappedController(w).peakMiB
			w.waitForApplications("bystander-00000")
			for i := range count {
				w.eventually(func(t assert.TestingT) {
					require.LessOrEqual(w.t, peakMiB(), limitsMemoryCap, "the controller's memory in MiB")
					if failures := w.set(fmt.Sprint("runaway", i)).Status.Failures; assert.Len(t, failures, 1) {
						assert.Equal(t, appsetstatus.ReasonLimitExceeded, failures[0].Reason, failures[0].Message)
					}
				})
			}
			t.Logf("%d were refused after %.1f s, with a peak of %d MiB", count, time.Since(started).Seconds(), peakMiB())
		})
	}
}
