package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"go.yaml.in/yaml/v3"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

const requestTimeout = 2 * time.Minute

// index is the index.yaml of a Helm repository.
type index struct {
	Entries map[string][]entry
}

type entry struct {
	Version string
	URLs    []string
}

// find returns the entry of just that version, or else the newest that the version admits as a range.
func (i index) find(name, version string) (found entry, ok bool) {
	versions, err := semver.NewConstraint(cmp.Or(version, "*"))
	var newest *semver.Version
	for _, candidate := range i.Entries[name] {
		switch parsed, _ := semver.NewVersion(candidate.Version); {
		case len(candidate.URLs) == 0:
		case candidate.Version == version:
			return candidate, true
		case err == nil && parsed != nil && versions.Check(parsed) && (newest == nil || parsed.GreaterThan(newest)):
			found, newest = candidate, parsed
		}
	}
	return found, newest != nil
}

// download gets a chart from a Helm repository.
func (s *Store) download(ctx context.Context, from argo.Installation, r repository, request Request) (Chart, error) {
	home := r.url.JoinPath("index.yaml")
	listed, err := once(&s.indexes, fingerprint.Key(home.String(), r.secret), func() (listed index, err error) {
		content, err := r.get(ctx, home.String())
		if err == nil && (yaml.Unmarshal(content, &listed) != nil || listed.Entries == nil) {
			err = errors.New("index.yaml is not the index of a Helm repository")
		}
		return listed, err
	})
	if err != nil {
		return Chart{}, err
	}
	found, ok := listed.find(request.Name, request.Version)
	if !ok {
		return Chart{}, ErrNotListed
	}
	address, err := home.Parse(found.URLs[0])
	if err != nil {
		return Chart{}, errors.New("its address in index.yaml is no URL")
	}
	if address.Scheme == "oci" {
		directory, reference := path.Split(address.Path)
		name, tag, _ := strings.Cut(reference, ":")
		return s.get(ctx, from, Request{Repository: "oci://" + address.Host + directory, Name: name, Version: cmp.Or(tag, found.Version), Project: request.Project})
	}
	if !request.PassCredentials && (address.Scheme != home.Scheme || address.Host != home.Host) {
		r.secret = r.secret.Only("tlsClientCertData", "tlsClientCertKey", "insecure", "proxy", "noProxy")
	}
	archive, err := r.get(ctx, address.String())
	if err == nil {
		_, err = Unpack(archive)
	}
	return Chart{found.Version, archive}, err
}

// File downloads values or manifests, without credentials.
func (s *Store) File(ctx context.Context, address string) ([]byte, error) {
	if s.Offline {
		return nil, fmt.Errorf("%s is not fetched offline", redact.URL(address))
	}
	found, err := once(&s.charts, address, func() (Chart, error) {
		content, err := repository{}.get(ctx, address)
		return Chart{Archive: content}, err
	})
	return found.Archive, err
}

func (r repository) get(ctx context.Context, address string) (content []byte, err error) {
	defer func() {
		if err != nil {
			err = errors.New(redact.Stable(redact.Text(address+": "+err.Error(), r.secret.Confidential()...)))
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := r.secret.Get(ctx, address, r.authorities)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxBytes))
}
