package webhook

import (
	"cmp"
	"net/http"
	"strings"
)

const (
	azureUsername = "webhook.azuredevops.username"
	azurePassword = "webhook.azuredevops.password" //nolint:gosec // The name of a key.
)

type azurePayload struct {
	EventType string `json:"eventType"`
	Resource  struct {
		RefUpdates []struct {
			Name string `json:"name"`
		} `json:"refUpdates"`
		Repository struct {
			Name          string       `json:"name"`
			Project       azureProject `json:"project"`
			RemoteURL     string       `json:"remoteUrl"`
			SSHURL        string       `json:"sshUrl"`
			DefaultBranch string       `json:"defaultBranch"`
		} `json:"repository"`
	} `json:"resource"`
}

type azureProject struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func authenticAzure(r *http.Request, _ []byte, secrets map[string]string) bool {
	username, password, _ := r.BasicAuth()
	rightUser, rightPassword := sameSecret(username, secrets[azureUsername]), sameSecret(password, secrets[azurePassword])
	return rightUser && rightPassword
}

func parseAzure(_ http.Header, body []byte) (*event, error) {
	var payload azurePayload
	if err := decodePayload(body, &payload); err != nil {
		return nil, err
	}
	repository := payload.Resource.Repository
	switch payload.EventType {
	case "git.push":
		var refs []string
		for _, update := range payload.Resource.RefUpdates {
			refs = append(refs, update.Name)
		}
		return newPush([]string{repository.RemoteURL, repository.SSHURL}, refs, repository.DefaultBranch)
	case "git.pullrequest.created", "git.pullrequest.updated", "git.pullrequest.merged":
		return azurePullRequest(repository.Project, repository.Name)
	case "":
		return nil, badRequest("not an event of GitHub, GitLab or Azure DevOps")
	default:
		return nil, unknownEvent(payload.EventType)
	}
}

func azurePullRequest(project azureProject, repo string) (*event, error) {
	id := cmp.Or(project.ID, project.Name)
	return newPullRequest(func(spec generatorSpec) bool {
		azure := spec.AzureDevOps
		return azure != nil && strings.EqualFold(azure.Repo, repo) &&
			(strings.EqualFold(azure.Project, project.Name) || strings.EqualFold(azure.Project, id))
	}, project.Name, id, repo)
}
