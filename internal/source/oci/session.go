package oci

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const helmChartLayer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

var archiveTypePattern = regexp.MustCompile(`tar([+.]gzip)?$`)

// session is a login to a registry for one repository.
type session struct {
	repository name.Repository
	transport  *guardedTransport
	puller     *remote.Puller
}

// connect logs in. It hands the library a finished transport, to which that adds no retries of its own.
func connect(ctx context.Context, a access) (*session, error) {
	guarded, err := newTransport(a)
	if err != nil {
		return nil, err
	}
	s := &session{repository: a.repository, transport: guarded}
	login := authn.Anonymous
	if user, password := a.secret.Text("username"), a.secret.Text("password"); user != "" || password != "" {
		login = &authn.Basic{Username: user, Password: password}
	}
	loggedIn, err := transport.NewWithContext(ctx, a.repository.Registry, login, guarded, []string{a.repository.Scope(transport.PullScope)})
	if err == nil {
		s.puller, err = remote.NewPuller(remote.WithTransport(loggedIn))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) close() { s.transport.next.CloseIdleConnections() }

// resolve finds the digest that a revision names. A tag wins over a range of the same spelling, such as 1.x.
func (s *session) resolve(ctx context.Context, revision string) (git.Resolution, error) {
	if digestPattern.MatchString(revision) {
		digest, err := s.digestOf(ctx, s.repository.Digest(revision))
		return git.Resolution{Pin: digest, Revision: digest}, err
	}
	versions, isRange := parseRange(revision)
	if tag := tagOf(revision); tagPattern.MatchString(tag) {
		digest, err := s.digestOf(ctx, s.repository.Tag(tag))
		if !isRange || !isNotFound(err) {
			return git.Resolution{Pin: digest, Revision: digest}, err
		}
	}
	if !isRange {
		return git.Resolution{}, sourceerr.Invalid("the revision is not a tag, a digest or a range of versions")
	}
	tags, err := s.puller.List(ctx, s.repository)
	if err != nil {
		return git.Resolution{}, err
	}
	newest := newestTag(versions, tags)
	if newest == "" {
		return git.Resolution{}, sourceerr.Unavailable("no tag is in the range")
	}
	digest, err := s.digestOf(ctx, s.repository.Tag(newest))
	return git.Resolution{Pin: newest, Revision: digest}, err
}

// resolveChart finds the newest version in a range.
func (s *session) resolveChart(ctx context.Context, revision string) (git.Resolution, error) {
	versions, isRange := parseRange(revision)
	if !isRange {
		return git.Resolution{}, sourceerr.Invalid("the revision is neither a version nor a range of versions")
	}
	tags, err := s.puller.List(ctx, s.repository)
	version := strings.ReplaceAll(newestTag(versions, tags), "_", "+")
	if err == nil && version == "" {
		err = sourceerr.Unavailable("no tag is in the range")
	}
	return git.Resolution{Pin: version, Revision: version}, err
}

// digestOf asks with HEAD, which registries do not count as a pull, and with GET if that reply lacks a header.
func (s *session) digestOf(ctx context.Context, reference name.Reference) (string, error) {
	head, err := s.puller.Head(ctx, reference)
	if err == nil {
		return head.Digest.String(), nil
	}
	if _, isRefusal := errors.AsType[*transport.Error](err); isRefusal {
		return "", err
	}
	whole, err := s.puller.Get(ctx, reference)
	if err != nil {
		return "", err
	}
	return whole.Digest.String(), nil
}

func (s *session) pull(ctx context.Context, digest string, budget *inflight.Budget, limit *sizeLimit) (git.Tree, error) {
	manifest, err := s.puller.Get(ctx, s.repository.Digest(digest))
	if err != nil {
		return nil, err
	}
	content, err := contentLayer(manifest)
	if err != nil {
		return nil, err
	}
	if content.Size > limit.max {
		return nil, sourceerr.FetchTooLarge("the artifact", limit.max)
	}
	s.transport.allowance.Add(content.Size)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	layer, err := s.puller.Layer(ctx, s.repository.Digest(content.Digest.String()))
	if err != nil {
		return nil, err
	}
	packed, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer func() { _ = packed.Close() }()
	var archive io.Reader = packed
	if strings.HasSuffix(string(content.MediaType), "gzip") {
		if archive, err = gzip.NewReader(packed); err != nil {
			return nil, sourceerr.Wrap("unpacking", explain(err))
		}
	}
	claim := budget.Claim(cancel)
	defer claim.Release()
	u := &unpacker{root: git.NewDirectory(nil), files: git.Archive{}, limit: limit}
	if err := u.unpack(io.TeeReader(archive, claim)); err != nil {
		return nil, sourceerr.Wrap("unpacking", explain(cmp.Or(context.Cause(ctx), err)))
	}
	// The library checks the digest only at the end of the layer.
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return nil, err
	}
	return u.tree(digest, content.MediaType == helmChartLayer)
}

// contentLayer returns the one layer that is a tar archive. Others, such as a chart's provenance, are left alone.
func contentLayer(described *remote.Descriptor) (v1.Descriptor, error) {
	if described.MediaType.IsIndex() {
		return v1.Descriptor{}, sourceerr.Unavailable("it is an index of several images, not an artifact")
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(described.Manifest))
	if err != nil {
		return v1.Descriptor{}, sourceerr.Wrap("its manifest", err)
	}
	var archives []v1.Descriptor
	for _, layer := range manifest.Layers {
		if archiveTypePattern.MatchString(string(layer.MediaType)) {
			archives = append(archives, layer)
		}
	}
	if len(archives) != 1 {
		return v1.Descriptor{}, sourceerr.Unavailable("it has %d layers of a media type that ends in tar or tar+gzip, and needs exactly 1", len(archives))
	}
	return archives[0], nil
}
