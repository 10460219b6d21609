package webhook

import (
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/oci"
)

const gitHubRegistry = "ghcr.io"

// gitHubPackage is the part of a package event that names an artifact.
type gitHubPackage struct {
	Name  string `json:"name"`
	Type  string `json:"package_type"`
	Owner struct {
		Login string `json:"login"`
	} `json:"owner"`
	Version struct {
		Container struct {
			Tag struct {
				Name string `json:"name"`
			} `json:"tag"`
		} `json:"container_metadata"`
	} `json:"package_version"`
}

// published returns no event for a package that is not in the container registry, or was pushed without a tag.
func (p gitHubPackage) published() (*event, error) {
	tag := p.Version.Container.Tag.Name
	if !strings.EqualFold(p.Type, "container") || tag == "" {
		return nil, nil
	}
	if p.Owner.Login == "" || p.Name == "" || !fitsInEvent(p.Owner.Login, p.Name, tag) {
		return nil, badRequest("the package lacks a valid owner, name or tag")
	}
	repository := oci.Address(gitHubRegistry + "/" + p.Owner.Login + "/" + p.Name)
	return &event{generate.KindOCI, func(spec generatorSpec) bool {
		return oci.Address(spec.RepoURL) == repository && oci.Follows(spec.Revision, tag)
	}}, nil
}
