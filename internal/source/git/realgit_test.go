package git

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	sshserver "github.com/gliderlabs/ssh"
	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

// checkoutDir is a repository that the git program made.
type checkoutDir struct {
	t   *testing.T
	dir string
}

func newCheckoutDir(t *testing.T) checkoutDir {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(os.Getenv("HOME"), ".gitconfig"))
	c := checkoutDir{t, t.TempDir()}
	c.git("init", "-b", "main")
	return c
}

func (c checkoutDir) git(args ...string) string {
	c.t.Helper()
	return gittest.Run(c.t, c.dir, append([]string{"-c", "protocol.file.allow=always"}, args...)...)
}

func (c checkoutDir) commit(files keys) string {
	writeFiles(c.t, c.dir, files)
	c.git("add", "--all", "--force")
	c.git("commit", "--message=update")
	return c.git("rev-parse", "HEAD")
}

// oldProtocol makes a server speak version 0, in which it sends only what a ref points to.
func oldProtocol(server http.Handler) http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		r.Header.Del("Git-Protocol")
		server.ServeHTTP(rw, r)
	})
}

// realServers serve a directory with git's own programs, and return its URL.
var realServers = map[string]func(w *world, dir string) string{
	"http-backend": func(w *world, dir string) string {
		environment := append(gittest.Environment(), "GIT_PROJECT_ROOT="+filepath.Dir(dir), "GIT_HTTP_EXPORT_ALL=1")
		return w.listen(oldProtocol(&cgi.Handler{Path: gittest.Program(w), Args: []string{"http-backend"}, Env: environment, Stderr: io.Discard})) + "/" + filepath.Base(dir)
	},
	"upload-pack over ssh": func(w *world, dir string) string {
		program := gittest.Program(w)
		host := w.listenSSH(func(path string, session sshserver.Session) error {
			command := exec.CommandContext(session.Context(), program, "upload-pack", path)
			command.Env, command.Stdout, command.Stderr = gittest.Environment(), session, session.Stderr()
			input, err := command.StdinPipe()
			if err != nil {
				return err
			}
			go func() { _, _ = io.Copy(input, session) }() // The client keeps it open until it sees us end.
			return command.Run()
		})
		w.trust(host)
		return "ssh://git@" + host.address + dir
	},
}

func TestAgainstGitsOwnServers(t *testing.T) {
	for name, serve := range realServers {
		t.Run(name, func(t *testing.T) {
			c, w := newCheckoutDir(t), newWorld(t, Options{})
			similar := keys{} // Git sends these as deltas.
			for i := range 60 {
				similar[fmt.Sprintf("apps/%d.yaml", i)] = strings.Repeat("key: a long and shared value\n", 50+i) + fmt.Sprint(i)
			}
			c.commit(similar)
			old := c.commit(keys{"version": "old"})
			c.commit(keys{"version": "tagged"})
			c.git("tag", "--annotate", "--message=release", "v1.2.3")
			c.commit(keys{"version": "tip"})
			c.git("branch", "doomed", c.git("commit-tree", "-m", "doomed", old+"^{tree}"))
			url := serve(w, c.dir)

			for revision, want := range (keys{"HEAD": "tip", "v1.2.3": "tagged", "~1.2": "tagged", old: "old", old[:10]: "old"}) {
				tree := w.open(Request{URL: url, Revision: revision})
				assert.Equal(t, want, read(t, tree, "version"), revision)
				for path, content := range similar {
					assert.Equal(t, content, read(t, tree, path))
					_, err := tree.ReadFile(path, int64(len(content)-1))
					assertFailure(t, err, isTooLarge, path)
				}
			}
			c.git("branch", "--force", "doomed", "main")
			assert.Equal(t, "tip", w.version(Request{URL: url, Revision: "doomed"}), "force-pushed between the listing and the fetch")
			w.fails(Request{URL: url, Revision: strings.Repeat("1", 40)}, isUnavailable, "no branch, tag or commit")
			w.fails(Request{URL: url + "-absent"}, isUnavailable, "does not")
		})
	}
}
