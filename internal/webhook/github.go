package webhook

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v88/github"
)

const (
	gitHubEventHeader  = "X-GitHub-Event"
	gitHubPackageEvent = "package"
	gitHubSecret       = "webhook.github.secret" //nolint:gosec // The name of a key.
)

var gitHubActions = []string{"opened", "closed", "reopened", "synchronize", "labeled", "unlabeled", "ready_for_review", "converted_to_draft"}

type gitHubPayload struct {
	Action     string        `json:"action"`
	Ref        string        `json:"ref"`
	Package    gitHubPackage `json:"package"`
	Repository struct {
		Name  string `json:"name"`
		Owner struct {
			Login string `json:"login"`
		} `json:"owner"`
		APIURL        string `json:"url"`
		HTMLURL       string `json:"html_url"`
		SSHURL        string `json:"ssh_url"`
		DefaultBranch string `json:"default_branch"`
	} `json:"repository"`
}

func authenticGitHub(r *http.Request, body []byte, secrets map[string]string) bool {
	return github.ValidateSignature(r.Header.Get(github.SHA256SignatureHeader), body, []byte(secrets[gitHubSecret])) == nil
}

func parseGitHub(header http.Header, body []byte) (*event, error) {
	// A new GitHub webhook sends its JSON as a form unless told otherwise.
	if form, ok := bytes.CutPrefix(body, []byte("payload=")); ok {
		decoded, _ := url.QueryUnescape(string(form)) // What is malformed comes out empty, which is not JSON.
		body = []byte(decoded)
	}
	var payload gitHubPayload
	if err := decodePayload(body, &payload); err != nil {
		return nil, err
	}
	repository := payload.Repository
	switch name := header.Get(gitHubEventHeader); name {
	case "ping":
		return nil, nil
	case "push":
		return newPush([]string{repository.HTMLURL, repository.SSHURL}, []string{payload.Ref}, repository.DefaultBranch)
	case "pull_request":
		if !slices.Contains(gitHubActions, payload.Action) {
			return nil, nil
		}
		return gitHubPullRequest(hostOf(repository.APIURL), repository.Owner.Login, repository.Name)
	case gitHubPackageEvent:
		if payload.Action != "published" {
			return nil, nil
		}
		return payload.Package.published()
	default:
		return nil, unknownEvent(name)
	}
}

func gitHubPullRequest(apiHost, owner, repo string) (*event, error) {
	return newPullRequest(func(spec generatorSpec) bool {
		listed := spec.GitHub
		return listed != nil && strings.EqualFold(listed.Owner, owner) && strings.EqualFold(listed.Repo, repo) &&
			hostOf(cmp.Or(listed.API, "https://api.github.com")) == apiHost
	}, apiHost, owner, repo)
}
