package scm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v88/github"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

const (
	maxKnownPushes   = 20_000
	maxTimelinePages = 40
)

// pushHistory is a provider that knows when a pull request's head was pushed. The date in a commit does not say: an old
// commit may have been pushed today.
type pushHistory interface {
	// pushedAt returns zero unless the last push on record is that of the head.
	pushedAt(ctx context.Context, c *call, pull pullRequest) (time.Time, error)
}

// expired reports whether a pull request is known to have had no push since the cutoff.
func (c *call) expired(ctx context.Context, source pullRequestSource, pull pullRequest, cutoff time.Time) (bool, error) {
	history, hasHistory := source.(pushHistory)
	switch {
	case pull.updatedAt.IsZero() || pull.createdAt.After(cutoff):
		return false, nil
	case pull.updatedAt.Before(cutoff):
		return true, nil // A push is an update too.
	case !hasHistory:
		return false, nil
	}
	key := fmt.Sprint(c.request.Namespace, c.target.provider, c.target.api, c.target.subject, pull.number, pull.sha, pull.updatedAt.UnixNano())
	known, ok := c.pushes.Get(key)
	if !ok {
		at, err := history.pushedAt(ctx, c, pull)
		if isHidden(err) {
			return false, nil
		} else if err != nil {
			return false, during("the pushes of pull request "+pull.key(), err)
		}
		known = at
		c.pushes.Add(key, at)
	}
	at := known.(time.Time)
	return !at.IsZero() && at.Before(cutoff), nil
}

// isHidden reports whether a provider has answered that something is not there, or not for this token.
func isHidden(err error) bool {
	refusal, ok := errors.AsType[*fetch.Error](err)
	return ok && refusal.Reply != nil && refusal.Reason != appsetstatus.ReasonRateLimited &&
		(refusal.Reply.Status == http.StatusNotFound || refusal.Reply.Status == http.StatusForbidden)
}

func (s *githubPullRequests) pushedAt(ctx context.Context, c *call, pull pullRequest) (time.Time, error) {
	owner, repo, exists := strings.Cut(pull.headRepository, "/")
	client, err := s.client(ctx, c, s.Owner)
	if err != nil || !exists {
		return time.Time{}, err
	}
	options := &github.ListRepositoryActivityOptions{Ref: "refs/heads/" + pull.branch, Direction: "desc", PerPage: 1}
	found, _, err := client.Repositories.ListRepositoryActivities(ctx, url.PathEscape(owner), url.PathEscape(repo), options)
	if len(found) == 0 || orZero(found[0]).After != pull.sha {
		return time.Time{}, err
	}
	return found[0].GetTimestamp().Time, nil
}

func (s *gitlabPullRequests) pushedAt(ctx context.Context, c *call, pull pullRequest) (time.Time, error) {
	client, err := s.client(ctx, c)
	if err != nil {
		return time.Time{}, err
	}
	newestFirst, _, err := client.MergeRequests.GetMergeRequestDiffVersions(s.Project, int(pull.number), nil)
	if len(newestFirst) == 0 || orZero(newestFirst[0]).HeadCommitSHA != pull.sha {
		return time.Time{}, err
	}
	return orZero(newestFirst[0].CreatedAt), nil
}

// pushedAt reads the timeline up to an empty page, since its total count is only that of the page. The SDK cannot decode
// a timeline with a label in it.
func (s *giteaPullRequests) pushedAt(ctx context.Context, c *call, pull pullRequest) (at time.Time, err error) {
	if _, err := s.client(ctx, c); err != nil {
		return at, err
	}
	api := restAPI{c.lastSession().Client(), s.API}
	for number := 1; number <= maxTimelinePages; number++ {
		query := url.Values{"page": {strconv.Itoa(number)}, "limit": {strconv.Itoa(giteaPageSize)}}
		_, body, err := api.send(ctx, http.MethodGet, api.address(query, "api", "v1", "repos", s.Owner, s.Repo, "issues", pull.key(), "timeline"), nil)
		var events []struct {
			Type, Body string
			Created    time.Time `json:"created_at"`
		}
		if err = cmp.Or(err, json.Unmarshal(body, &events)); err != nil || len(events) == 0 {
			return at, err
		}
		for _, event := range events {
			if event.Type != "pull_push" {
				continue
			}
			var push struct {
				Forced  bool     `json:"is_force_push"`
				Commits []string `json:"commit_ids"`
			}
			_ = json.Unmarshal([]byte(event.Body), &push) // What does not parse names no commit.
			if push.Forced && len(push.Commits) > 0 {
				push.Commits = push.Commits[1:] // The first is the head that it replaced.
			}
			if at = event.Created; !slices.Contains(push.Commits, pull.sha) {
				at = time.Time{}
			}
		}
	}
	return time.Time{}, nil
}
