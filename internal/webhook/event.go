package webhook

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// maxEventBytes bounds what a queued event keeps of its payload.
const maxEventBytes = 8 << 10

// event is a change that may change the rows of one kind of generator.
type event interface {
	generator() generate.Kind
	// concerns is given the spec of a generator of that kind.
	concerns(spec json.RawMessage) bool
}

// movesAny asks the event about each reference as about the generator that would read it.
func movesAny(e event, references map[argo.Reference]bool) bool {
	for reference := range references {
		kind, address := generate.KindGit, reference.RepoURL
		if reference.IsChart() {
			kind, address = generate.KindOCI, address+"/"+reference.Chart
		} else if reference.IsOCI() {
			kind = generate.KindOCI
		}
		spec, _ := json.Marshal(map[string]string{"repoURL": address, "revision": reference.TargetRevision}) // Strings always encode.
		if e.generator() == kind && e.concerns(spec) {
			return true
		}
	}
	return false
}

func fitsInEvent(texts ...string) bool {
	size := 0
	for _, text := range texts {
		size += len(text) + 1
	}
	return size <= maxEventBytes
}

// push is a change of branches or tags.
type push struct {
	// repositories has the [git.Identity] of each address of the repository.
	repositories []string
	// revisions are the ways in which a generator can name a changed ref; nil is any.
	revisions []string
}

func newPush(urls, refs []string, defaultBranch string) (event, error) {
	var e push
	for _, address := range urls {
		if key := git.Identity(address); key != "" {
			e.repositories = append(e.repositories, key)
		}
	}
	if len(e.repositories) == 0 || !fitsInEvent(e.repositories...) || len(refs) == 0 || slices.Contains(refs, "") {
		return nil, badRequest("the push lacks a valid repository address or ref")
	}
	if !fitsInEvent(refs...) {
		return e, nil
	}
	for _, ref := range refs {
		e.revisions = append(e.revisions, ref, shortRef(ref))
		if !strings.HasPrefix(ref, "refs/tags/") && shortRef(ref) == shortRef(defaultBranch) {
			e.revisions = append(e.revisions, "", "HEAD")
		}
	}
	return e, nil
}

func shortRef(ref string) string {
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return branch
	}
	return strings.TrimPrefix(ref, "refs/tags/")
}

func (push) generator() generate.Kind { return generate.KindGit }

func (e push) concerns(spec json.RawMessage) bool {
	var source struct {
		RepoURL  string `json:"repoURL"`
		Revision string `json:"revision"`
	}
	return json.Unmarshal(spec, &source) == nil &&
		slices.Contains(e.repositories, git.Identity(source.RepoURL)) &&
		(e.revisions == nil || slices.Contains(e.revisions, source.Revision) || git.InRange(source.Revision, e.revisions))
}

// pullRequestSpec is the part of a pullRequest generator that names a repository.
type pullRequestSpec struct {
	GitHub *struct {
		API   string `json:"api"`
		Owner string `json:"owner"`
		Repo  string `json:"repo"`
	} `json:"github"`
	GitLab *struct {
		API     string `json:"api"`
		Project string `json:"project"`
	} `json:"gitlab"`
	AzureDevOps *struct {
		Project string `json:"project"`
		Repo    string `json:"repo"`
	} `json:"azuredevops"`
}

// pullRequest is a change of a pull request. It reports whether a generator lists those of its repository.
type pullRequest func(pullRequestSpec) bool

// newPullRequest checks the names, from the payload, that matches compares.
func newPullRequest(matches pullRequest, names ...string) (event, error) {
	if slices.Contains(names, "") || !fitsInEvent(names...) {
		return nil, badRequest("the pull request lacks a valid repository")
	}
	return matches, nil
}

func (pullRequest) generator() generate.Kind { return generate.KindPullRequest }

func (e pullRequest) concerns(raw json.RawMessage) bool {
	var spec pullRequestSpec
	return json.Unmarshal(raw, &spec) == nil && e(spec)
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.Clone(strings.ToLower(parsed.Hostname()))
}
