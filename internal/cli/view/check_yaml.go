package view

import (
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

// CheckYAML returns the Applications that did not fail, as a stream of documents.
func CheckYAML(result *check.Result) (string, error) {
	var out strings.Builder
	for i := range result.Sets {
		for _, app := range result.Sets[i].Applications {
			if app.Manifest == nil {
				continue
			}
			document, err := toyaml.Document(app.Manifest)
			if err != nil {
				return "", err
			}
			out.WriteString("---\n# " + Text(setTitle(&result.Sets[i])+", "+app.Origin) + "\n" + document)
		}
	}
	return out.String(), nil
}

// CheckManifests returns what the Applications deploy, as a stream of documents.
func CheckManifests(result *check.Result) (string, error) {
	var out strings.Builder
	for _, app := range result.Manifests.Applications {
		for _, object := range app.Objects {
			document, err := toyaml.Document(object)
			if err != nil {
				return "", err
			}
			out.WriteString("---\n# Application " + Text(app.Name) + "\n" + document)
		}
	}
	return out.String(), nil
}
