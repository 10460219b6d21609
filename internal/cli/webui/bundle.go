// Package webui has the built user interface, and the server behind appsetstatus ui. The sources are in the folder ui.
package webui

import (
	"archive/tar"
	"compress/gzip"
	"embed"
	"errors"
	"io"

	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/lua"
)

//go:generate go run ./generate ../../..
//go:generate go test ../view -count=1 -run TestTheCasesForTheBrowser -update
//go:generate npm --prefix ../../../ui run --silent generate

//go:embed dist/page
var page embed.FS

// Extension is the script that Argo CD's web server loads.
//
//go:embed dist/extension-appsetstatus.js
var Extension []byte

// WriteArchive writes the tar.gz that argocd-extension-installer takes. Its bytes depend only on [Extension].
func WriteArchive(out io.Writer) error {
	zipped := gzip.NewWriter(out)
	archive := tar.NewWriter(zipped)
	folderErr := archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: "resources/", Mode: 0o755})
	fileErr := archive.WriteHeader(&tar.Header{Name: "resources/extension-appsetstatus.js", Mode: 0o644, Size: int64(len(Extension))})
	_, err := archive.Write(Extension)
	return errors.Join(folderErr, fileErr, err, archive.Close(), zipped.Close())
}

// actionsKey is the key of argocd-cm for the resource actions of a set.
const actionsKey = "resource.customizations.actions.argoproj.io_ApplicationSet"

type action struct {
	Name   string `json:"name"`
	Script string `json:"action.lua"`
}

// ActionsPatch returns the merge patch for argocd-cm that adds them.
func ActionsPatch() ([]byte, error) {
	settings := struct {
		MergeBuiltIn bool     `json:"mergeBuiltinActions"`
		Discovery    string   `json:"discovery.lua"`
		Definitions  []action `json:"definitions"`
	}{MergeBuiltIn: true, Discovery: lua.ActionDiscovery}
	for name, script := range lua.Actions {
		settings.Definitions = append(settings.Definitions, action{name, script})
	}
	value, err := yaml.Marshal(settings)
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(map[string]map[string]string{"data": {actionsKey: string(value)}})
}
