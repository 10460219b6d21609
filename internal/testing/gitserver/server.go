// Package gitserver keeps Git repositories in a temporary directory, and serves them read-only with git http-backend.
// It is for the sandbox and for tests, and authenticates nobody.
package gitserver

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi" //nolint:gosec // The flaw is in versions of Go before 1.6.3.
	"os"
	"strings"
	"sync"

	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
)

// Server is a smart-HTTP Git server. A repository named "team/app" is served at /team/app and /team/app.git.
type Server struct {
	// AllowFilters lets clients fetch commits without their files, as hosted services do. Set it before serving.
	AllowFilters bool

	mu           sync.Mutex
	repositories map[string]*repository
}

type repository struct {
	dir    string
	counts Counts
}

// New returns a server without repositories. The first commit to a name creates one. The caller must close it.
func New() *Server {
	return &Server{repositories: map[string]*repository{}}
}

// Close deletes the repositories.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.repositories {
		_ = os.RemoveAll(r.dir) // It is temporary anyway.
	}
	clear(s.repositories)
}

// Counts says how often a repository was asked over HTTP for its refs, and for a pack.
type Counts struct {
	Listings, Fetches int
}

// Counts returns the requests that a repository has served.
func (s *Server) Counts(repo string) (counts Counts) {
	_ = s.with(repo, func(r *repository) error { // An absent repository has served none.
		counts = r.counts
		return nil
	})
	return counts
}

// ServeHTTP answers ref listings and fetches.
func (s *Server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	repo, isGreeting := strings.CutSuffix(request.URL.Path, "/info/refs")
	repo = strings.TrimSuffix(repo, "/git-upload-pack")
	body, err := readBody(request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var dir string
	err = s.with(repo, func(r *repository) error {
		dir = r.dir
		// In version 2 of the protocol, the greeting holds no refs.
		greetsWithRefs := isGreeting && request.Header.Get("Git-Protocol") != "version=2"
		if greetsWithRefs || bytes.Contains(body, []byte("command=ls-refs")) {
			r.counts.Listings++
		}
		if bytes.Contains(body, []byte("0009done")) {
			r.counts.Fetches++
		}
		return nil
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	program, err := gitcmd.Program()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	request = request.Clone(request.Context())
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.ContentLength = int64(len(body))
	request.TransferEncoding = nil
	request.Header.Del("Content-Encoding")
	request.Header.Del("Content-Length")
	env := append(s.serving().Environment(), "GIT_PROJECT_ROOT="+dir, "GIT_HTTP_EXPORT_ALL=1")
	backend := cgi.Handler{Path: program, Root: repo, Args: []string{"http-backend"}, Env: env, Stderr: io.Discard}
	backend.ServeHTTP(w, request)
}

func readBody(request *http.Request) ([]byte, error) {
	if request.Header.Get("Content-Encoding") != "gzip" {
		return io.ReadAll(request.Body)
	}
	plain, err := gzip.NewReader(request.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

// UploadPack holds the conversation of git-upload-pack on a stream, such as an ssh session.
func (s *Server) UploadPack(repo string, stream io.ReadWriter) error {
	// With a pipe, the end of git does not wait for the client to close its side.
	input, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }()
	go func() {
		_, _ = io.Copy(feed, stream)
		_ = feed.Close()
	}()
	command := s.serving()
	command.Stdin = input
	if err := s.with(repo, func(r *repository) error {
		command.Dir = r.dir
		return nil
	}); err != nil {
		return err
	}
	return command.Run(context.Background(), stream, "upload-pack", ".")
}

func (s *Server) serving() gitcmd.Command {
	return gitcmd.Command{Settings: []gitcmd.Setting{
		{Key: "uploadpack.allowAnySHA1InWant", Value: "true"},
		{Key: "uploadpack.allowFilter", Value: fmt.Sprint(s.AllowFilters)},
		{Key: "http.getanyfile", Value: "false"},
	}}
}

// with runs use while it alone holds the repository.
func (s *Server) with(repo string, use func(*repository) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r, ok := s.repositories[canonicalName(repo)]
	if !ok {
		return fmt.Errorf("repository %q not found", canonicalName(repo))
	}
	return use(r)
}

func canonicalName(repo string) string {
	return strings.TrimSuffix(strings.Trim(repo, "/"), ".git")
}
