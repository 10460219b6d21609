package chart

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// ErrNotListed is wrapped when a repository's index has no such chart or version.
var ErrNotListed = errors.New("the repository has no such chart or version")

// Request names a chart.
type Request struct {
	// Repository is an http or https URL, @NAME for that of a Secret, or the address of a registry with or without oci://.
	Repository string
	// Name is empty if Repository is the whole address of an artifact.
	Name string
	// Version may be a range and, in a registry, a tag or a digest.
	Version string
	// Project selects the credentials.
	Project string
	// PassCredentials sends them also to another server that the index names.
	PassCredentials bool
}

func (r Request) String() string {
	return strings.Join(strings.Fields(r.Name+" "+r.Version+" from "+redact.URL(r.Repository)), " ")
}

// Chart is one version of one.
type Chart struct {
	// Revision is the version or, for a request without a name, the digest.
	Revision string
	Archive  []byte
}

// Store asks for each chart once, so that both sides of a comparison get the same. It is safe for concurrent use.
type Store struct {
	// Directory keeps charts from one run to the next.
	Directory string
	// Offline makes it use only that directory.
	Offline bool

	charts, indexes sync.Map
}

// once returns what load gave for the key when it was first asked for.
func once[V any](known *sync.Map, key any, load func() (V, error)) (V, error) {
	first, _ := known.LoadOrStore(key, sync.OnceValues(load))
	return first.(func() (V, error))()
}

// Get returns a chart, with the credentials that an Argo CD has for it. A range is resolved anew unless offline.
func (s *Store) Get(ctx context.Context, from argo.Installation, request Request) (Chart, error) {
	found, err := s.get(ctx, from, request)
	if err != nil {
		return found, fmt.Errorf("the chart %s: %w", request, err)
	}
	return found, nil
}

func (s *Store) get(ctx context.Context, from argo.Installation, request Request) (Chart, error) {
	repository, err := findRepository(ctx, from, request.Repository, request.Project)
	if err != nil {
		return Chart{}, err
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", redact.URL(repository.url.String()), request.Name, request.Version))
	file := filepath.Join(s.Directory, fmt.Sprintf("%x.json", key))
	return once(&s.charts, fingerprint.Key(request, repository.url.String(), repository.secret), func() (found Chart, err error) {
		if s.Offline || isFixed(request.Version) {
			if content, err := os.ReadFile(file); err == nil && json.Unmarshal(content, &found) == nil {
				return found, nil
			}
		}
		switch {
		case s.Offline:
			return found, errors.New("it is not in the cache, and is not fetched offline")
		case repository.url.Scheme == "oci":
			found, err = pull(ctx, from, repository, request)
		default:
			found, err = s.download(ctx, from, repository, request)
		}
		if err == nil {
			keep(file, found)
		}
		return found, err
	})
}

func isFixed(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil || strings.HasPrefix(version, "sha256:")
}

// keep ignores failures: a cache that cannot be written costs only time, and half a file is no valid JSON.
func keep(file string, found Chart) {
	content, _ := json.Marshal(found)
	_ = os.MkdirAll(filepath.Dir(file), 0o700)
	_ = os.WriteFile(file, content, 0o600)
}
