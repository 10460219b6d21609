package scm

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go"

	"github.com/appsetstatus/appsetstatus/internal/source/scm/fetch"
)

// gitlabComments takes statuses as one comment on a merge request, or else on the commit, which it keeps up to date.
// GitLab's own commit status is a job: it fails or delays the commit's pipeline, or passes for one that never ran.
type gitlabComments struct {
	gitlabPullRequests
	// mergeRequest is zero for the commit of a branch.
	mergeRequest int
}

var gitlabStates = map[CommitState]string{CommitPending: "⏳ Pending", CommitSuccess: "✅ Ready", CommitFailure: "❌ Failed"}

func (s *gitlabComments) ID() string {
	if s.mergeRequest == 0 {
		return repositoryID(gitlabProvider, s.API, s.Project)
	}
	return repositoryID(gitlabProvider, s.API, s.Project, strconv.Itoa(s.mergeRequest))
}

func (s *gitlabComments) Name() string {
	if _, err := strconv.Atoi(s.Project); err == nil {
		return ""
	}
	return path.Base(s.Project)
}

func (a gitlabAccess) hasCredential() bool { return a.TokenRef != nil }

// pacing keeps under GitLab.com's 60 comments a minute.
func (gitlabAccess) pacing(CommitState) fetch.Pacing {
	return fetch.Pacing{Limits: []fetch.Limit{{Writes: 50, Per: time.Minute}}}
}

func (s *gitlabComments) describe(ctx context.Context, c *call) (RepositoryInfo, error) {
	client, err := s.client(ctx, c)
	if err != nil {
		return RepositoryInfo{}, err
	}
	found, _, err := client.Projects.GetProject(s.Project, nil)
	project := orZero(found)
	private := project.Visibility == gitlab.PrivateVisibility || project.Visibility == gitlab.InternalVisibility
	return RepositoryInfo{Private: private, DefaultBranch: project.DefaultBranch}, err
}

func (s *gitlabComments) isAncestor(ctx context.Context, c *call, earlier, later string) (bool, error) {
	client, err := s.client(ctx, c)
	if err != nil {
		return false, err
	}
	base, _, err := client.Repositories.MergeBase(s.Project, &gitlab.MergeBaseOptions{Ref: &[]string{earlier, later}})
	return orZero(base).ID == earlier, err
}

type gitlabComment struct {
	id, author int
	// discussion is set for a comment on a commit.
	discussion string
	firstLine  string
}

func (c gitlabComment) key() string { return strconv.Itoa(c.id) }

func newGitLabComment(note *gitlab.Note) gitlabComment {
	firstLine, _, _ := strings.Cut(note.Body, "\n")
	return gitlabComment{id: note.ID, author: note.Author.ID, firstLine: firstLine}
}

func firstGitLabComment(discussion *gitlab.Discussion) (first gitlabComment) {
	if notes := convert(discussion.Notes, newGitLabComment); len(notes) > 0 {
		first = notes[0]
	}
	first.discussion = discussion.ID
	return first
}

func (s *gitlabComments) setStatus(ctx context.Context, c *call, status CommitStatus) error {
	client, err := s.client(ctx, c)
	if err != nil {
		return err
	}
	// In a code span, nothing is a mention, a reference or a quick action.
	heading := "**`" + status.Name + "`**"
	body := fmt.Sprintf("%s\n\n%s at %s: `%s`", heading, gitlabStates[status.State], status.SHA, strings.ReplaceAll(status.Description, "`", "'"))
	if status.Link != "" {
		body += "\n\n<" + strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E").Replace(status.Link) + ">"
	}
	own, err := s.findOwnComment(c, client, status.SHA, heading)
	switch {
	case err != nil:
	case s.mergeRequest != 0 && own == nil:
		_, _, err = client.Notes.CreateMergeRequestNote(s.Project, s.mergeRequest, &gitlab.CreateMergeRequestNoteOptions{Body: &body})
	case s.mergeRequest != 0:
		_, _, err = client.Notes.UpdateMergeRequestNote(s.Project, s.mergeRequest, own.id, &gitlab.UpdateMergeRequestNoteOptions{Body: &body})
	case own == nil:
		_, _, err = client.Discussions.CreateCommitDiscussion(s.Project, status.SHA, &gitlab.CreateCommitDiscussionOptions{Body: &body})
	default:
		_, _, err = client.Discussions.UpdateCommitDiscussionNote(s.Project, status.SHA, own.discussion, own.id, &gitlab.UpdateCommitDiscussionNoteOptions{Body: &body})
	}
	return err
}

// findOwnComment returns the comment of the token's user that starts with heading, or nil.
func (s *gitlabComments) findOwnComment(c *call, client *gitlab.Client, sha, heading string) (*gitlabComment, error) {
	user, _, err := client.Users.CurrentUser()
	if err != nil {
		return nil, err
	}
	comments, err := s.comments(c, client, sha)
	for _, comment := range comments {
		if comment.author == orZero(user).ID && comment.firstLine == heading {
			return &comment, nil
		}
	}
	return nil, err
}

func (s *gitlabComments) comments(c *call, client *gitlab.Client, sha string) ([]gitlabComment, error) {
	if s.mergeRequest != 0 {
		return collectGitLab(c, newGitLabComment, func(page gitlab.ListOptions) ([]*gitlab.Note, *gitlab.Response, error) {
			return client.Notes.ListMergeRequestNotes(s.Project, s.mergeRequest, &gitlab.ListMergeRequestNotesOptions{ListOptions: page})
		})
	}
	return collectGitLab(c, firstGitLabComment, func(page gitlab.ListOptions) ([]*gitlab.Discussion, *gitlab.Response, error) {
		return client.Discussions.ListCommitDiscussions(s.Project, sha, new(gitlab.ListCommitDiscussionsOptions(page)))
	})
}
