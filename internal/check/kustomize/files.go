package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

var (
	apiVersions = regexp.MustCompile(`(?m)^apiVersion:\s*["']?([\w./-]+)`)
	argoAPI     = []byte("argoproj.io/v1alpha1")
)

// fileSystem shows the library the parent's files, with each kustomization rewritten.
type fileSystem struct {
	// FileSystem is empty, and has the methods that a build does not use.
	filesys.FileSystem
	parent  *worker.Parent
	known   map[string]File
	rewrite func(directory string, k *types.Kustomization) error

	// lenient also drops the changes to objects that were probably left out.
	lenient           bool
	leftOut           []string
	denied, hasSchema bool
}

func (f *fileSystem) open(path string) File {
	path = filepath.Clean(path)
	file, ok := f.known[path]
	if !ok {
		file = f.parent.Ask(fileQuestion{path}).(File)
		f.known[path] = file
	}
	f.denied = f.denied || file.Withheld
	return file
}

func (f *fileSystem) IsDir(path string) bool  { return f.open(path).IsDir }
func (f *fileSystem) Exists(path string) bool { return f.open(path).Missing == "" }

func (f *fileSystem) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	path = filepath.Clean(path)
	switch file := f.open(path); {
	case file.Missing != "":
		return "", "", errors.New(file.Missing)
	case file.IsDir:
		return filesys.ConfirmedDir(path), "", nil
	default:
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
}

func (f *fileSystem) ReadFile(path string) ([]byte, error) {
	switch file := f.open(path); {
	case file.Missing != "":
		return nil, errors.New(file.Missing)
	case file.IsDir:
		return nil, fmt.Errorf("%s is a directory", path)
	case IsFile(path):
		return f.kustomization(filepath.Dir(path), file.Content)
	default:
		return file.Content, nil
	}
}

func (f *fileSystem) kustomization(directory string, content []byte) ([]byte, error) {
	k, err := parse(content)
	if err != nil {
		return content, nil //nolint:nilerr // The library says what is wrong, but would take an error for a missing file.
	}
	f.hasSchema = f.hasSchema || len(k.OpenAPI) > 0
	if err := f.rewrite(directory, k); err != nil {
		return nil, err
	}
	return yaml.Marshal(k)
}

// resetSchema ends a build. The library keeps a kustomization's schema for the whole process.
func (f *fileSystem) resetSchema() {
	if f.hasSchema {
		openapi.ResetOpenAPI()
	}
}

// leaveOutRemote drops the parts that cannot be built without a server or a plugin.
func (f *fileSystem) leaveOutRemote(directory string, k *types.Kustomization) error {
	isRemote := func(entry string) bool { return remote.MatchString(entry) && f.leaveOut(redact.URL(entry)) }
	k.Resources = slices.DeleteFunc(k.Resources, isRemote)
	k.Components = slices.DeleteFunc(k.Components, isRemote)
	for _, chart := range k.HelmCharts {
		f.leaveOut("the chart " + chart.Name)
	}
	k.HelmCharts = nil
	isForeign := func(entry string) bool { return f.isForeignPlugin(directory, entry) }
	k.Generators = slices.DeleteFunc(k.Generators, func(entry string) bool { return isForeign(entry) && f.leaveOut("a generator plugin") })
	k.Validators = nil
	// Such a transformer ends the build, since the objects would not be the real ones without it.
	f.denied = f.denied || slices.ContainsFunc(k.Transformers, isForeign)
	if f.lenient {
		f.dropForeignChanges(directory, k)
	}
	k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	return nil
}

// leaveOut always reports true.
func (f *fileSystem) leaveOut(what string) bool {
	if !slices.Contains(f.leftOut, what) {
		f.leftOut = append(f.leftOut, what)
	}
	return true
}

// text returns what an entry holds, or the file that it names.
func (f *fileSystem) text(directory, entry string) []byte {
	if isNoPath(entry) {
		return []byte(entry)
	}
	return f.open(filepath.Join(directory, entry)).Content
}

func (f *fileSystem) isForeignPlugin(directory, entry string) bool {
	text := f.text(directory, entry)
	isForeign := func(match [][]byte) bool { return string(match[1]) != "builtin" }
	return remote.MatchString(entry) || bytes.Contains(text, []byte("HelmChartInflationGenerator")) ||
		slices.ContainsFunc(apiVersions.FindAllSubmatch(text, -1), isForeign)
}

// dropForeignChanges removes what fails if its object is missing, unless that is one of Argo CD's kinds.
func (f *fileSystem) dropForeignChanges(directory string, k *types.Kustomization) {
	isForeign := func(entry string) bool { return !bytes.Contains(f.text(directory, entry), argoAPI) }
	k.Patches = slices.DeleteFunc(k.Patches, func(patch types.Patch) bool {
		return patch.Target == nil && isForeign(patch.Path+patch.Patch)
	})
	//nolint:staticcheck // Users still write it.
	k.PatchesStrategicMerge = slices.DeleteFunc(k.PatchesStrategicMerge, func(patch types.PatchStrategicMerge) bool { return isForeign(string(patch)) })
	for i := range k.ConfigMapGenerator {
		k.ConfigMapGenerator[i].Behavior = ""
	}
	k.SecretGenerator = slices.DeleteFunc(k.SecretGenerator, func(secret types.SecretArgs) bool { return secret.Behavior != "" })
	k.Replicas = nil
}
