package setclient

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// HistoryLine is a release that was made or finished, or a request.
type HistoryLine struct {
	At metav1.Time `json:"at"`
	// By is empty unless it is a request.
	By   string `json:"by,omitempty"`
	What string `json:"what"`
	// Void says that the request was refused, or has no answer yet.
	Void bool `json:"void,omitempty"`
}

// History returns what is kept of the set's releases and requests, oldest first.
func (c *Client) History(ctx context.Context, set *Set) (lines []HistoryLine, _ error) {
	releases, err := c.Releases(ctx, set)
	if err != nil {
		return nil, err
	}
	record, err := c.Requests(ctx, set)
	for _, r := range releases {
		lines = append(lines, HistoryLine{At: r.CreatedAt, What: r.Announcement()})
	}
	for _, r := range record {
		line := HistoryLine{At: r.CreationTimestamp, By: r.Requester(), What: r.Status.Message, Void: r.Status.Result != appsetstatus.RequestDone}
		if line.Void {
			line.What = strings.TrimSuffix(fmt.Sprintf("%s was %s: %s", r.Spec.Action, cmp.Or(strings.ToLower(string(r.Status.Result)), "not answered yet"), line.What), ": ")
		}
		lines = append(lines, line)
	}
	for _, r := range releases {
		if r.FinishedAt != nil {
			lines = append(lines, HistoryLine{At: *r.FinishedAt, What: fmt.Sprint("Every Application finished release ", r.Number)})
		}
	}
	slices.SortStableFunc(lines, func(a, b HistoryLine) int { return a.At.Compare(b.At.Time) })
	return lines, err
}
