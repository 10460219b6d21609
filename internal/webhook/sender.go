package webhook

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"net/http"
)

// sender is a service that posts events.
type sender struct {
	secretKeys []string
	// authentic is asked only if one of secretKeys is set.
	authentic func(r *http.Request, body []byte, secrets map[string]string) bool
	// parse returns no event for a valid request that changes no rows.
	parse func(header http.Header, body []byte) (*event, error)
}

var (
	gitHub      = sender{[]string{gitHubSecret}, authenticGitHub, parseGitHub}
	gitLab      = sender{[]string{gitLabSecret}, authenticGitLab, parseGitLab}
	azureDevOps = sender{[]string{azureUsername, azurePassword}, authenticAzure, parseAzure}
)

func senderOf(header http.Header) sender {
	switch {
	case header.Get(gitHubEventHeader) != "":
		return gitHub
	case header.Get(gitLabEventHeader) != "":
		return gitLab
	default:
		return azureDevOps // It has no header that every delivery carries.
	}
}

// sameSecret compares digests, so that its time shows neither the content nor the length.
func sameSecret(a, b string) bool {
	digestA, digestB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(digestA[:], digestB[:]) == 1
}

func decodePayload(body []byte, payload any) error {
	if json.Unmarshal(body, payload) != nil {
		return badRequest("the payload is not the JSON of its event")
	}
	return nil
}

func unknownEvent(name string) error {
	return badRequest("the event %.64q is not handled; send only pushes, pull requests and packages", name)
}
