package generate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

// maxSetWarnings bounds Result.Warnings, to which each row of a matrix could add.
const maxSetWarnings = 20

// reading is one run of the generators of a set. It reads each source once, so that all generators see the same commit and clusters.
type reading struct {
	generator *Generator
	request   Request
	options   Options
	dialect   apptemplate.Dialect
	result    Result
	// room is how many more rows the set may have.
	room int

	checkouts    map[checkoutKey]*checkout
	clusters     []argo.Cluster
	clustersRead bool
	commits      *commitLog
}

func (g *Generator) newReading(request Request) *reading {
	options := g.Options.withDefaults()
	return &reading{
		generator: g,
		request:   request,
		options:   options,
		dialect:   apptemplate.Dialect{GoTemplate: request.Spec.GoTemplate, Options: request.Spec.GoTemplateOptions},
		result:    Result{Templates: []json.RawMessage{nil}, goTemplate: request.Spec.GoTemplate},
		room:      options.MaxApplications,
		checkouts: map[checkoutKey]*checkout{},
		commits:   newCommitLog(request),
	}
}

// run returns the rows of a generator that pass its selector, with origins that start with prefix. An error is the
// failure of the whole generator; the failure of a part is a row.
func (r *reading) run(ctx context.Context, n *node, prefix string) (rows []Row, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			rows, err = nil, invalidGenerator("%s: internal error: %v", n.kind, cause)
		}
	}()
	if n.err != nil {
		return nil, n.err
	}
	rows, err = r.runKind(ctx, n, prefix+string(n.kind))
	if err != nil {
		return nil, err
	}
	if len(n.selector) == 0 {
		return rows, nil
	}
	return slices.DeleteFunc(rows, func(row Row) bool { return row.Err == nil && !n.selector.matches(row.Params) }), nil
}

func (r *reading) runKind(ctx context.Context, n *node, scope string) ([]Row, error) {
	switch n.kind {
	case kindList:
		return r.listRows(n, scope)
	case kindClusters:
		return r.clusterRows(ctx, n, scope)
	case KindGit, KindOCI:
		return r.gitRows(ctx, n, scope)
	case KindSCMProvider:
		return r.repositoryRows(ctx, n, scope)
	case kindDecisions:
		return r.decisionRows(ctx, n, scope)
	case KindPullRequest:
		return r.pullRequestRows(ctx, n, scope)
	case kindMatrix:
		return r.matrixRows(ctx, n, scope)
	case kindMerge:
		return r.mergeRows(ctx, n, scope)
	case KindPlugin:
		return r.pluginRows(ctx, n, scope)
	}
	return nil, unknownKind(string(n.kind))
}

// warnAbout adds a warning that starts with the path of a generator, or of a field in one.
func (r *reading) warnAbout(path, format string, args ...any) {
	r.warn(fieldpath.InSet("spec."+path), path+fmt.Sprintf(format, args...))
}

func (r *reading) warn(at fieldpath.Place, message string) {
	warning := fieldpath.Warning{Message: message, Place: at}
	if len(r.result.Warnings) < maxSetWarnings && !slices.Contains(r.result.Warnings, warning) {
		r.result.Warnings = append(r.result.Warnings, warning)
	}
}

// keyed returns the origin of a named item. Odd names are quoted, so that none can pose as another origin.
func keyed(scope, key string) string {
	if strings.ContainsFunc(key, func(r rune) bool { return r == '[' || r == ']' || r == '"' || !strconv.IsPrint(r) }) {
		key = strconv.Quote(key)
	}
	return scope + "[" + key + "]"
}

// indexed returns the origin of an item of a list.
func indexed(scope string, index int) string { return scope + "[" + strconv.Itoa(index) + "]" }
