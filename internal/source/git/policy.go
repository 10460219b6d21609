package git

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// policy is what a project demands of one repository's commits. Nil demands nothing.
type policy struct {
	Mode string   `json:"mode"`
	Keys []string `json:"keys"`
}

func (p *policy) needsHistory() bool { return p != nil && p.Mode == "strict" }

// depth is that of a clone that shows the policy all that it must see.
func (p *policy) depth() int {
	if p.needsHistory() {
		return 0
	}
	return 1
}

type gitPolicy struct {
	Repos []struct {
		URL string `json:"url"`
	} `json:"repos"`
	GPG policy `json:"gpg"`
}

// project is nil if it is not known.
func (c *Client) project(ctx context.Context, name string) (*argo.AppProject, error) {
	if name == "" {
		return nil, nil
	}
	project, err := c.installation.Project(ctx, name)
	switch {
	case errors.Is(err, argo.ErrNotChecked):
		return nil, nil
	case apierrors.IsNotFound(err):
		return nil, sourceerr.Unavailable("the project %q does not exist", name)
	case err != nil:
		return nil, sourceerr.Wrap(fmt.Sprintf("reading the project %q", name), err)
	}
	return project, nil
}

func (c *Client) policyFor(ctx context.Context, request Request, project *argo.AppProject) (_ *policy, err error) {
	name := cmp.Or(request.SignedFor, request.Project)
	if request.SignedFor != "" {
		switch project, err = c.installation.Project(ctx, name); {
		case apierrors.IsNotFound(err), errors.Is(err, argo.ErrNotChecked): // No Application is written for it.
			return nil, nil
		case err != nil:
			return nil, sourceerr.Wrap(fmt.Sprintf("reading the project %q", name), err)
		}
	}
	if project == nil || c.options.DisableSignatures {
		return nil, nil
	}
	found, err := choosePolicy(project.Spec, request.URL)
	if err != nil {
		return nil, sourceerr.Unauthorized("the sourceIntegrity of the project %q cannot be checked: %s", name, sourceerr.From(err).Message)
	}
	return found, nil
}

func choosePolicy(project argo.ProjectSpec, url string) (*policy, error) {
	policies, err := gitPolicies(project.SourceIntegrity)
	if err != nil {
		return nil, err
	}
	if len(policies) == 0 && len(project.SignatureKeys) > 0 {
		legacy := &policy{Mode: "head"}
		for _, key := range project.SignatureKeys {
			legacy.Keys = append(legacy.Keys, key.KeyID)
		}
		return legacy, nil
	}
	// The second round keeps a policy from being dodged by another spelling of the URL, which finds the same credential.
	for _, matches := range []func(pattern, url string) (bool, error){matchesAsSpelt, matchesAnySpelling} {
		for _, raw := range policies {
			if applies, err := policyApplies(raw, url, matches); err != nil {
				return nil, err
			} else if applies {
				return decodePolicy(raw)
			}
		}
	}
	return nil, nil
}

func gitPolicies(sourceIntegrity json.RawMessage) ([]json.RawMessage, error) {
	if len(sourceIntegrity) == 0 {
		return nil, nil
	}
	var integrity struct {
		Git struct {
			Policies []json.RawMessage `json:"policies"`
		} `json:"git"`
		// Demands on other kinds of source do not concern a Git generator.
		Helm json.RawMessage `json:"helm"`
		OCI  json.RawMessage `json:"oci"`
	}
	err := decodeStrictly(sourceIntegrity, &integrity)
	return integrity.Git.Policies, err
}

// policyApplies reports whether some pattern of a policy matches, and none that is negated with "!" does.
func policyApplies(raw json.RawMessage, url string, matches func(pattern, url string) (bool, error)) (applies bool, malformed error) {
	var candidate gitPolicy
	if err := json.Unmarshal(raw, &candidate); err != nil {
		return false, err
	}
	for _, repo := range candidate.Repos {
		pattern, negated := strings.CutPrefix(repo.URL, "!")
		switch matched, err := matches(pattern, url); {
		case err != nil:
			malformed = fmt.Errorf("the pattern %q is malformed", pattern)
		case matched && negated:
			return false, malformed
		case matched:
			applies = true
		}
	}
	return applies, malformed
}

func matchesAsSpelt(pattern, url string) (bool, error) {
	compiled, err := glob.Compile(pattern)
	return err == nil && compiled.Match(url), err
}

func matchesAnySpelling(pattern, url string) (bool, error) {
	compiled, err := glob.Compile(strings.ToLower(redact.URL(pattern)))
	location, errLocation := parseLocation(url)
	if err != nil || errLocation != nil {
		return false, err
	}
	host := strings.TrimSuffix(location.Host, ":"+repo.DefaultPorts[location.Scheme])
	bases := []string{location.Scheme + "://" + host + "/", location.Scheme + "://" + repo.Address(&location.URL) + "/"}
	if location.Scheme == "ssh" {
		bases = append(bases, location.User.Username()+"@"+host+":", "git@"+host+":")
	}
	return slices.ContainsFunc(bases, func(base string) bool {
		return compiled.Match(base+repo.Name(&location.URL)) || compiled.Match(base+repo.Name(&location.URL)+".git")
	}), nil
}

func decodePolicy(raw json.RawMessage) (*policy, error) {
	var decoded gitPolicy
	if err := decodeStrictly(raw, &decoded); err != nil {
		return nil, err
	}
	switch decoded.GPG.Mode {
	case "none":
		return nil, nil
	case "head", "strict":
		return &decoded.GPG, nil
	default:
		return nil, fmt.Errorf("the gpg mode %q is not none, head or strict", decoded.GPG.Mode)
	}
}

// decodeStrictly fails on an unknown field, which may be a demand that would otherwise go unchecked.
func decodeStrictly(raw json.RawMessage, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
