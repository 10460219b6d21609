package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
)

// template is what a rendered Application asks of its rollout.
type template struct {
	argo.SyncPolicy
	gating
	wave      int
	validWave bool
	// hasOperation says that it starts a sync by itself.
	hasOperation bool
}

func readTemplate(rendered *argo.Application) *template {
	if rendered == nil {
		return &template{}
	}
	wave, err := waveOf(rendered)
	// Prepare reports what is malformed.
	gating, _ := gatingOf(rendered)
	return &template{rendered.SyncPolicy(), gating, wave, err == nil, readiness.HasOperation(rendered)}
}

// observed is what a rollout needs of a live Application. It is zero for one that does not exist.
type observed struct {
	readiness.Facts
	livePolicy argo.SyncPolicy
	// targetDigest is of the spec with the revisions.
	specDigest, targetDigest string
	// heads has the sources that a commit can move.
	heads       []head
	headsDigest string
	// deployed has the revisions that it runs, as far as that is known.
	deployed string
}

// head is the revision that a branch, tag or version range was last seen at.
type head struct{ source, revision string }

func observe(app *argo.Application) *observed {
	if app == nil {
		return &observed{}
	}
	o := &observed{Facts: readiness.FactsOf(app), livePolicy: app.SyncPolicy(), specDigest: digest(string(app.Spec))}
	o.Revisions = append([]string{}, o.Revisions...) // status.applicationStatus needs a list, even an empty one.
	o.targetDigest = digest(append([]string{o.specDigest}, o.Revisions...)...)
	o.deployed = strings.Join(deployedRevisions(app, o), ",")
	if !o.Current || o.ComparisonFailed {
		return o
	}
	for i, source := range o.Sources() {
		if i < len(o.Revisions) && source.TargetRevision != o.Revisions[i] {
			o.heads = append(o.heads, head{sourceKey(source), o.Revisions[i]})
		}
	}
	o.headsDigest = digestHeads(o.heads)
	return o
}

func deployedRevisions(app *argo.Application, o *observed) []string {
	switch {
	case synced(app):
		return o.Revisions
	case o.LastSync == nil || o.LastSync.Phase != "Succeeded":
		return nil
	}
	return o.SyncedRevisions()
}

// sourceKey is equal for sources that must resolve to one revision. Spellings that it tells apart only cost a refresh.
func sourceKey(s argo.Reference) string {
	return repo.Normalize(s.RepoURL) + "\x00" + s.Chart + "\x00" + cmp.Or(s.TargetRevision, "HEAD")
}

func digestHeads(heads []head) string {
	parts := make([]string, len(heads))
	for i, h := range heads {
		parts[i] = h.source + "\x00" + h.revision
	}
	slices.Sort(parts)
	return digest(parts...)
}

func digest(parts ...string) string { return fingerprint.Hex(strings.Join(parts, "\x00"), 8) }
