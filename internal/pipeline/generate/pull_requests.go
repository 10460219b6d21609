package generate

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// pullRequestRows gives no row for a pull request that has expired.
func (r *reading) pullRequestRows(ctx context.Context, n *node, scope string) ([]Row, error) {
	request, err := previewOptions(r.request.Set.Annotations)
	if err != nil {
		return nil, err
	}
	items, err := r.listItems(ctx, n, scm.Service.PullRequests, request)
	if err != nil {
		return nil, err
	}
	rows, err := r.addValues(n, rowsOfItems(scope, items))
	if err != nil {
		return nil, err
	}
	kept := rows[:0]
	for i, row := range rows {
		if sha, _ := row.Params["head_sha"].(string); sha != "" && r.commits != nil {
			branch, _ := row.Params["branch"].(string)
			number, _ := strconv.Atoi(items[i].Key) // The key is the number.
			commit := r.commits.commit(CommitID{SHA: sha, Revision: branch, Generator: string(n.body), Number: number})
			commit.Expired = items[i].Expired && n.selector.matches(row.Params)
			row.commits = []*Commit{commit}
		}
		if !items[i].Expired {
			kept = append(kept, row)
		}
	}
	return kept, nil
}

// previewOptions fails on a value that is unclear, since a guess could delete previews or bring back hundreds.
func previewOptions(annotations map[string]string) (scm.Request, error) {
	var request scm.Request
	drafts := strings.TrimSpace(appsetstatus.Reasoned(annotations[appsetstatus.AnnotationSkipDrafts]))
	if request.SkipDrafts = strings.EqualFold(drafts, "true"); drafts != "" && !request.SkipDrafts {
		return request, invalidGenerator("annotation %s: %q is not true or false", appsetstatus.AnnotationSkipDrafts, drafts)
	}
	if value := strings.TrimSpace(appsetstatus.Reasoned(annotations[appsetstatus.AnnotationExpireAfter])); value != "" {
		after, err := model.ParseDuration(value)
		if request.ExpireAfter = time.Duration(after); err != nil || after <= 0 {
			return request, invalidGenerator("annotation %s: %q is not a time such as 36h, 14d or 2w", appsetstatus.AnnotationExpireAfter, value)
		}
	}
	return request, nil
}
