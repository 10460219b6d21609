// Package generate runs the generators of an ApplicationSet. It returns rows of parameters, each with its origin, and
// in place of the rows that cannot be known, a failure. A failure is never reported as fewer rows.
package generate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/dynamic"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// The defaults of [Options].
const (
	DefaultPollInterval    = 3 * time.Minute
	DefaultMaxApplications = 100_000
	DefaultMaxFileBytes    = 10 << 20
)

// Generator runs generators. It is safe for concurrent use. A source that is nil makes its generators fail with
// argo.ErrNotChecked.
type Generator struct {
	Installation argo.Installation
	Git          git.Reader
	// OCI reads artifacts. The digest of one stands for a commit.
	OCI git.Reader
	SCM scm.Service
	// Decisions lists the resources of clusterDecisionResource.
	Decisions dynamic.Interface
	// Objects, if set, takes the place of Installation and Decisions.
	Objects Objects
	Options Options
}

// Options adjust a Generator. Zero values mean the defaults.
type Options struct {
	// NewGlobbing matches Git files with doublestar patterns instead of Git's pathspecs.
	NewGlobbing bool
	// IncludeHiddenDirectories lets patterns match Git directories whose names start with a dot.
	IncludeHiddenDirectories bool
	// SomeClusters says that further clusters may exist, so that selecting none is not checked.
	SomeClusters bool
	// PollInterval applies to git, oci and clusterDecisionResource generators without requeueAfterSeconds.
	PollInterval time.Duration
	// MaxApplications limits the rows of one set.
	MaxApplications int
	// MaxFileBytes limits a Git file or an elementsYaml, with its aliases expanded.
	MaxFileBytes int64
	// Render limits the templates inside generators.
	Render apptemplate.Limits
}

func (o Options) withDefaults() Options {
	o.PollInterval = cmp.Or(o.PollInterval, DefaultPollInterval)
	o.MaxApplications = cmp.Or(o.MaxApplications, DefaultMaxApplications)
	o.MaxFileBytes = cmp.Or(o.MaxFileBytes, DefaultMaxFileBytes)
	return o
}

// Generate returns the rows of a set.
func (g *Generator) Generate(ctx context.Context, request Request) Result {
	r := g.newReading(request)
	if len(request.Spec.Generators) == 0 {
		r.warn(fieldpath.InSet("spec.generators"), "spec.generators is empty, so the set has no Applications")
	}
	for i, entry := range request.Spec.Generators {
		path := fmt.Sprintf("generators[%d]", i)
		nodes, err := r.parseEntry(path, entry)
		if err != nil {
			r.result.Rows = append(r.result.Rows, Row{Origin: path, Err: err})
		}
		for _, n := range nodes {
			r.noteTriggers(n)
			r.addRows(ctx, n, path+".")
		}
	}
	r.result.Commits = r.commits.list()
	return r.result
}

// addRows runs a top-level generator. If its rows do not fit beside those of the earlier ones, it alone fails.
func (r *reading) addRows(ctx context.Context, n *node, prefix string) {
	rows, err := r.run(ctx, n, prefix)
	if err == nil && len(rows) > r.room {
		err = r.tooManyRows(len(rows))
	}
	if err != nil {
		r.commits.scope(n, prefix, nil)
		r.result.Rows = append(r.result.Rows, n.failure(prefix, err))
		return
	}
	r.commits.scope(n, prefix, rows)
	r.checkSignatures(ctx, n, rows)
	if template := r.templateIndex(n.Template); template != 0 {
		for i := range rows {
			rows[i].Template = template
		}
	}
	r.room -= len(rows)
	if len(r.result.Rows) == 0 {
		r.result.Rows = rows
	} else {
		r.result.Rows = append(r.result.Rows, rows...)
	}
}

func (r *reading) templateIndex(template json.RawMessage) int {
	if isAbsent(template) {
		return 0
	}
	index := slices.IndexFunc(r.result.Templates, func(known json.RawMessage) bool { return bytes.Equal(known, template) })
	if index < 0 {
		index = len(r.result.Templates)
		r.result.Templates = append(r.result.Templates, template)
	}
	return index
}

// noteTriggers records what can change the rows. It reads the spec alone, so it holds for generators that fail too.
func (r *reading) noteTriggers(n *node) {
	if n.kind == kindClusters || n.kind == kindDecisions {
		r.result.UsesClusters = true
	}
	if interval := r.pollInterval(n); interval > 0 && (r.result.PollAfter == 0 || interval < r.result.PollAfter) {
		r.result.PollAfter = interval
	}
	for _, child := range n.children {
		r.noteTriggers(child)
	}
}

func (r *reading) pollInterval(n *node) time.Duration {
	var interval time.Duration
	switch n.kind {
	case KindGit, KindOCI, kindDecisions:
		interval = r.options.PollInterval
	case KindSCMProvider, KindPullRequest, KindPlugin:
		interval = servicePollInterval
	default:
		return 0
	}
	if seconds := n.RequeueAfterSeconds; seconds != nil {
		const year = 365 * 24 * 60 * 60 // Keeps the product from overflowing.
		return time.Duration(min(max(*seconds, 0), year)) * time.Second
	}
	return interval
}
