package git

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sshserver "github.com/gliderlabs/ssh"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

func TestWhatLooksLikeAnOptionOrATransportRunsNothing(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "ran")
	touch := "touch${IFS}" + marker
	for _, local := range []bool{false, true} {
		c, w := newCheckoutDir(t), newWorld(t, Options{Local: local, MaxListingAge: 1})
		c.commit(keys{"version": "1"})
		lib := w.commit("1")
		url := w.listen(w.server) + "/app"
		for _, bad := range []string{
			"--upload-pack=" + touch, "ext::sh -c " + touch, "fd::0", "git://127.0.0.1/app", "-oProxyCommand=" + touch + ":app",
			"ssh://-oProxyCommand=touch/app", "-oProxyCommand=touch@127.0.0.1:app", "`touch`@127.0.0.1:app", "git@127.0.0.1:--upload-pack=" + touch,
			"ssh://git@127.0.0.1/app%0Ahost",
		} {
			w.fails(Request{URL: bad}, isInvalid, "URL")
			w.push("app", gitserver.Change{Submodules: submodules{"lib": {URL: bad, Commit: lib}}})
			w.fails(Request{URL: url}, isInvalid, `submodule "lib"`)
		}

		odd := "--output=" + filepath.Base(marker)
		w.push("app", gitserver.Change{
			Files:      bytesOf(keys{odd: "text", ".gitmodules": "[submodule \"-m\"]\npath = -m\nurl = ../app\nupdate = !" + touch + "\n"}),
			Submodules: submodules{"-m": {Commit: lib}},
		})
		assert.Equal(t, []string{"text", "1"}, w.readAll(Request{URL: url}, odd, "-m/version"))
		for _, revision := range []string{"--upload-pack=" + touch, "--output=" + marker, "main:refs/heads/x", "main\n--all"} {
			w.fails(Request{URL: url, Revision: revision}, isUnavailable, "no branch, tag or commit")
			_, err := LocalRevision(c.dir, revision)
			require.Error(t, err)
		}
	}
	assert.NoFileExists(t, marker)
}

// processesIn returns the arguments and environment of the processes that work under a directory.
func processesIn(dir string) (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if cwd, _ := os.Readlink(link); strings.HasPrefix(cwd, dir) {
			arguments, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
			environment, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "environ"))
			found = append(found, string(arguments)+string(environment))
		}
	}
	return found
}

func needProc(t *testing.T) {
	if _, err := os.Stat("/proc/self/cwd"); err != nil {
		t.Skip("there is no /proc")
	}
}

func TestNoCredentialReachesAProcessOrTheCache(t *testing.T) {
	needProc(t)
	const password = "hunter2-and-more"
	w := newWorld(t, Options{})
	w.commit("1")
	_, err := w.client.disk.newDirectory()
	require.NoError(t, err)
	root := w.client.disk.root
	var host sshHost
	var looks atomic.Int32
	look := func() {
		looks.Add(1)
		seen := processesIn(root)
		assert.NotEmpty(t, seen)
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
			content, _ := os.ReadFile(path)
			seen = append(seen, string(content))
			return nil
		})
		for _, secret := range []string{password, base64.StdEncoding.EncodeToString([]byte("me:" + password)), strings.Split(host.user.pem, "\n")[3]} {
			assert.NotContains(t, strings.Join(seen, "\n"), secret)
		}
	}
	host = w.listenSSH(func(path string, session sshserver.Session) error {
		look()
		return w.server.UploadPack(path, session)
	})
	url := w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		look()
		w.private(password).ServeHTTP(rw, r)
	})) + "/app"
	w.open(Request{URL: strings.Replace(url, "//", "//me:"+password+"@", 1)})
	w.only(keys{"url": url, "username": "me", "password": password})
	w.trust(host)
	w.open(Request{URL: url})
	w.open(Request{URL: "ssh://git@" + host.address + "/app"})
	assert.EqualValues(t, 3+3+2, looks.Load())
}

func TestKillingTheProcessLeavesNoGit(t *testing.T) {
	needProc(t)
	if address := os.Getenv("TEST_SILENT_SERVER"); address != "" {
		w := newWorld(t, Options{Timeout: time.Hour})
		w.secret("repo-creds", keys{"url": "ssh://git@" + address, "sshPrivateKey": newSSHKey(t).pem})
		go w.open(Request{URL: "http://" + address + "/app"})
		w.open(Request{URL: "ssh://git@" + address + "/app"})
	}
	w := newWorld(t, Options{})
	dir, err := os.MkdirTemp("", "") // A socket's path must be short.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	connected := make(chan net.Conn, 2)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), "TMPDIR="+dir, "TEST_SILENT_SERVER="+w.socket("tcp", "127.0.0.1:0", func(conn net.Conn) { connected <- conn }))
	require.NoError(t, child.Start())
	for range 2 {
		conn := <-connected
		t.Cleanup(func() { _ = conn.Close() })
	}
	require.NotEmpty(t, processesIn(dir))
	require.NoError(t, child.Process.Kill())
	require.Error(t, child.Wait())
	assert.Eventually(t, func() bool { return len(processesIn(dir)) == 0 }, time.Minute, 10*time.Millisecond)
}

func TestTheProxyServesOnlyItsOwnGit(t *testing.T) {
	r := &httpProxy{pass: "pass"}
	assert.HTTPStatusCode(t, func(rw http.ResponseWriter, request *http.Request) { r.serve(t.Context(), rw, request) },
		http.MethodGet, "/info/refs", nil, http.StatusForbidden)
}

func TestAProjectsSecretsServeOnlyTheNamespacesThatItAdmits(t *testing.T) {
	w := newWorld(t, Options{})
	sha := w.commit("private")
	url := w.listen(w.private("hunter2")) + "/app"
	w.projects["red"] = argo.ProjectSpec{SourceNamespaces: []string{"team-*"}}
	w.only(keys{"url": url, "project": "red", "username": "me", "password": "hunter2"})
	for _, revision := range []string{"main", sha} {
		for _, namespace := range []string{"argocd", "team-a"} {
			assert.Equal(t, "private", w.version(Request{URL: url, Revision: revision, Project: "red", Namespace: namespace}))
		}
		w.fails(Request{URL: url, Revision: revision, Project: "red", Namespace: "tenant"}, isUnauthorized, "sourceNamespaces does not admit")
	}
	w.only(keys{"url": url, "username": "me", "password": "hunter2"})
	assert.Equal(t, "private", w.version(Request{URL: url, Project: "red", Namespace: "tenant"}), "a Secret without a project")
	w.demand("head", "key")
	w.fails(Request{URL: url, Project: "red", Namespace: "tenant"}, isUnauthorized, "signatures")
}

func TestACredentialTravelsOnlyThroughItsOwnProxy(t *testing.T) {
	w := newWorld(t, Options{})
	platform := w.listen(w.private("hunter2"))
	var proxied atomic.Int32
	proxy := w.listen(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		proxied.Add(1)
		assert.Empty(t, r.In.Header.Get("Authorization"))
	}})
	lib := w.push("lib", changeTo("lib"))
	w.push("app", gitserver.Change{Submodules: submodules{"lib": {URL: platform + "/lib", Commit: lib}}})
	w.push("team/app", gitserver.Change{Submodules: submodules{"lib": {URL: "../../lib", Commit: lib}}})
	public := w.listen(w.server) + "/app"

	w.only(keys{"url": public, "project": "red", "proxy": proxy})
	w.secret("repo-creds", keys{"url": platform, "username": "me", "password": "hunter2"})
	assert.Equal(t, "lib", read(t, w.open(Request{URL: public, Project: "red"}), "lib/version"), "not through the parent's")
	assert.NotZero(t, proxied.Swap(0))

	w.secret("repository", keys{"url": platform + "/lib", "project": "red", "proxy": proxy})
	assert.Equal(t, "lib", w.version(Request{URL: platform + "/lib", Project: "red"}), "not through that of a Secret that borrows it")
	w.secrets[1] = w.secrets[2]
	w.secret("repository", keys{"url": platform + "/team/app", "username": "me", "password": "hunter2"})
	assert.Equal(t, "lib", read(t, w.open(Request{URL: platform + "/team/app", Project: "red"}), "lib/version"), "not through a submodule's")
	assert.Zero(t, proxied.Load())
}

func TestOnlyALocalClientUsesTheUsersGitConfiguration(t *testing.T) {
	c, w := newCheckoutDir(t), newWorld(t, Options{})
	w.commit("1")
	w.push("large", gitserver.Change{Files: map[string][]byte{"asset": noise(1 << 20)}})
	host := w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		if user, password, _ := r.BasicAuth(); user == "a-token" && password == "" {
			r.SetBasicAuth("me", "hunter2")
		}
		w.private("hunter2").ServeHTTP(rw, r)
	}))
	config := os.Getenv("GIT_CONFIG_GLOBAL")
	c.git("config", "--file", config, "url."+host+"/app.insteadOf", host+"/alias")
	w.client = NewClient(w.client.installation, Options{Local: true, MaxFetchBytes: 1 << 18})
	t.Cleanup(w.client.Close)
	w.fails(Request{URL: host + "/app"}, isUnauthorized, "could not read Username")
	assert.Equal(t, "1", w.version(Request{URL: strings.Replace(host, "//", "//a-token@", 1) + "/app"}))

	c.git("config", "--file", config, "credential.helper", fmt.Sprintf(`!printf 'username=me\npassword=%s\n' #`, "hunter2"))
	assert.Equal(t, "1", w.version(Request{URL: host + "/alias"}))
	w.fails(Request{URL: host + "/large"}, isTooLarge, "--max-git-fetch-bytes")

	w.client = NewClient(w.client.installation, Options{})
	t.Cleanup(w.client.Close)
	w.fails(Request{URL: host + "/app"}, isUnauthorized, "401")
}
