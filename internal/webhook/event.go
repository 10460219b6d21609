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
type event struct {
	generator generate.Kind
	// concerns is given the spec of a generator of that kind.
	concerns func(generatorSpec) bool
}

// generatorSpec is the part of a git, oci or pullRequest generator that names a repository.
type generatorSpec struct {
	RepoURL  string `json:"repoURL"`
	Revision string `json:"revision"`
	GitHub   *struct {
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

func (e *event) concernsJSON(raw json.RawMessage) bool {
	var spec generatorSpec
	return json.Unmarshal(raw, &spec) == nil && e.concerns(spec)
}

// movesAny asks the event about each reference as about the generator that would read it.
func (e *event) movesAny(references map[argo.Reference]bool) bool {
	for reference := range references {
		kind, address := generate.KindGit, reference.RepoURL
		if reference.IsChart() {
			kind, address = generate.KindOCI, address+"/"+reference.Chart
		} else if reference.IsOCI() {
			kind = generate.KindOCI
		}
		if e.generator == kind && e.concerns(generatorSpec{RepoURL: address, Revision: reference.TargetRevision}) {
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

// newPush returns a change of branches or tags.
func newPush(urls, refs []string, defaultBranch string) (*event, error) {
	var repositories []string
	for _, address := range urls {
		if key := git.Identity(address); key != "" {
			repositories = append(repositories, key)
		}
	}
	if len(repositories) == 0 || !fitsInEvent(repositories...) || len(refs) == 0 || slices.Contains(refs, "") {
		return nil, badRequest("the push lacks a valid repository address or ref")
	}
	revisions := revisionsOf(refs, defaultBranch)
	return &event{generate.KindGit, func(spec generatorSpec) bool {
		return slices.Contains(repositories, git.Identity(spec.RepoURL)) &&
			(revisions == nil || slices.Contains(revisions, spec.Revision) || git.InRange(spec.Revision, revisions))
	}}, nil
}

// revisionsOf returns the ways in which a generator can name the refs. If those are too many it returns nil, for any.
func revisionsOf(refs []string, defaultBranch string) (revisions []string) {
	if !fitsInEvent(refs...) {
		return nil
	}
	for _, ref := range refs {
		revisions = append(revisions, ref, shortRef(ref))
		if !strings.HasPrefix(ref, "refs/tags/") && shortRef(ref) == shortRef(defaultBranch) {
			revisions = append(revisions, "", "HEAD")
		}
	}
	return revisions
}

func shortRef(ref string) string {
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return branch
	}
	return strings.TrimPrefix(ref, "refs/tags/")
}

// newPullRequest returns a change of a pull request. It checks the names, from the payload, that concerns compares.
func newPullRequest(concerns func(generatorSpec) bool, names ...string) (*event, error) {
	if slices.Contains(names, "") || !fitsInEvent(names...) {
		return nil, badRequest("the pull request lacks a valid repository")
	}
	return &event{generate.KindPullRequest, concerns}, nil
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.Clone(strings.ToLower(parsed.Hostname()))
}
