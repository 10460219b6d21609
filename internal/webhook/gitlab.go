package webhook

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	gitLabEventHeader = "X-Gitlab-Event"
	gitLabSecret      = "webhook.gitlab.secret" //nolint:gosec // The name of a key.
)

var (
	gitLabActions = []string{"open", "close", "reopen", "update", "merge"}
	// gitLabHooks names the events of an instance-wide System Hook as a project's hook would.
	gitLabHooks = map[string]string{"push": "Push Hook", "tag_push": "Tag Push Hook", "merge_request": "Merge Request Hook"}
)

type gitLabPayload struct {
	ObjectKind string `json:"object_kind"`
	EventName  string `json:"event_name"`
	Ref        string `json:"ref"`
	Project    struct {
		ID            int64  `json:"id"`
		Path          string `json:"path_with_namespace"`
		WebURL        string `json:"web_url"`
		HTTPURL       string `json:"git_http_url"`
		SSHURL        string `json:"git_ssh_url"`
		DefaultBranch string `json:"default_branch"`
	} `json:"project"`
	MergeRequest struct {
		Action          string `json:"action"`
		TargetProjectID int64  `json:"target_project_id"`
		URL             string `json:"url"`
	} `json:"object_attributes"`
}

func authenticGitLab(r *http.Request, _ []byte, secrets map[string]string) bool {
	return sameSecret(r.Header.Get("X-Gitlab-Token"), secrets[gitLabSecret])
}

func parseGitLab(header http.Header, body []byte) (*event, error) {
	var payload gitLabPayload
	if err := decodePayload(body, &payload); err != nil {
		return nil, err
	}
	name := header.Get(gitLabEventHeader)
	if name == "System Hook" {
		if name = gitLabHooks[cmp.Or(payload.ObjectKind, payload.EventName)]; name == "" {
			return nil, nil // A System Hook cannot be limited to the events that matter here.
		}
	}
	project, request := payload.Project, payload.MergeRequest
	switch name {
	case "Push Hook", "Tag Push Hook":
		return newPush([]string{project.WebURL, project.HTTPURL, project.SSHURL}, []string{payload.Ref}, project.DefaultBranch)
	case "Merge Request Hook":
		if !slices.Contains(gitLabActions, request.Action) {
			return nil, nil
		}
		id := strconv.FormatInt(cmp.Or(request.TargetProjectID, project.ID), 10)
		return gitLabMergeRequest(hostOf(cmp.Or(request.URL, project.WebURL)), id, cmp.Or(project.Path, id))
	default:
		return nil, unknownEvent(name)
	}
}

func gitLabMergeRequest(host, id, path string) (*event, error) {
	return newPullRequest(func(spec generatorSpec) bool {
		gitlab := spec.GitLab
		return gitlab != nil && (gitlab.Project == id || strings.EqualFold(gitlab.Project, path)) &&
			hostOf(cmp.Or(gitlab.API, "https://gitlab.com")) == host
	}, host, id, path)
}
