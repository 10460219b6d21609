package generate

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// projectIn returns spec.project of a template, as it is written.
func projectIn(template json.RawMessage) string {
	var fields struct {
		Spec struct {
			Project string `json:"project"`
		} `json:"spec"`
	}
	_ = json.Unmarshal(template, &fields) // Each row reports a malformed template.
	return fields.Spec.Project
}

// project returns the project whose credentials and signature policy apply. A templated one is not known yet.
func (r *reading) project() string {
	if project := projectIn(r.request.Spec.Template); !strings.Contains(project, "{{") {
		return project
	}
	return ""
}

// projectOfRows returns the template of the project of a top-level generator's rows, or nothing if that is the project
// which Git was read for, or if no Git is read.
func (r *reading) projectOfRows(n *node) string {
	project := cmp.Or(projectIn(n.Template), projectIn(r.request.Spec.Template))
	if project == r.project() || !n.readsGit() {
		return ""
	}
	return project
}

func (n *node) readsGit() bool {
	return n.kind == KindGit || slices.ContainsFunc(n.children, (*node).readsGit)
}

// checkSignatures fails each row that came from a commit which the row's own project does not accept.
func (r *reading) checkSignatures(ctx context.Context, n *node, rows []Row) {
	source := r.projectOfRows(n)
	if source == "" {
		return
	}
	project, err := apptemplate.CompileValue(source, r.dialect, r.options.Render)
	if err != nil {
		return // Every row fails to render.
	}
	for i := range rows {
		row := &rows[i]
		if row.Err != nil {
			continue
		}
		name, err := project.Render(row.Params)
		if err != nil {
			continue // The row fails to render.
		}
		for _, read := range row.checkouts {
			if row.Err == nil {
				row.Err = r.acceptedBy(ctx, read, stringify(name))
			}
		}
	}
}

// acceptedBy returns why a project does not accept the commit of a checkout, or nil.
func (r *reading) acceptedBy(ctx context.Context, read *checkout, project string) error {
	if verdict, known := read.verdicts[project]; known || project == "" {
		return verdict
	}
	request := read.request
	request.SignedFor = project
	tree, err := r.generator.Git.Open(ctx, request)
	if err == nil && tree.Commit() != read.tree.Commit() {
		err = appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "the revision %q moved while its signature was checked", request.Revision)
	}
	if err != nil {
		err = sourceError(redact.URL(request.URL), err)
	}
	read.verdicts[project] = err
	return err
}
