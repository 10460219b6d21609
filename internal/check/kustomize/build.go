// Package kustomize builds kustomizations that nobody has vouched for. The library runs in a worker, where it can reach
// no server, start no program, and read only the files that the caller hands over.
package kustomize

import (
	"context"
	"encoding/gob"
	"errors"
	"net/http"
	"os"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/appsetstatus/appsetstatus/internal/worker"
)

func init() {
	for _, value := range []any{buildTask{}, fileQuestion{}, File{}, Result{}} {
		gob.Register(value)
	}
}

// File is what is at a path.
type File struct {
	Content []byte
	IsDir   bool
	// Missing says why there is neither a file nor a directory, and Withheld that there may be one all the same.
	Missing  string
	Withheld bool
}

// Result is a build.
type Result struct {
	Resources []Resource
	// LeftOut names the remote resources, charts and plugins that the build went without.
	LeftOut []string
	// Failure is empty for a build that ended well. Excused says that it may be due to what the build was denied.
	Failure string
	Excused bool
}

// Resource is one object of a build.
type Resource struct {
	YAML []byte
	// Origin is the file that it was first read from, relative to the kustomization, if that is known.
	Origin string
}

// Build builds the kustomization in an absolute directory. It asks open for each absolute path that it needs.
func Build(ctx context.Context, workers *worker.Pool, directory string, open func(path string) File) (Result, error) {
	return worker.Call[Result](ctx, workers, buildTask{Directory: directory}, worker.Job{
		Key: "kustomize " + directory,
		Answer: func(question any) *worker.Answer {
			return &worker.Answer{Value: open(question.(fileQuestion).Path), Items: 1}
		},
	})
}

type fileQuestion struct{ Path string }

type buildTask struct{ Directory string }

// confinedFiles returns the parent's files, and leaves the library no other way out of the worker.
func confinedFiles(parent *worker.Parent) *fileSystem {
	files := &fileSystem{FileSystem: filesys.MakeFsInMemory(), parent: parent, known: map[string]File{}}
	// The library has no option against cloning and downloading. A worker needs neither programs nor the network.
	_ = os.Setenv("PATH", "") // The name is valid.
	http.DefaultTransport = noNetwork{files}
	return files
}

func (t buildTask) Run(parent *worker.Parent) {
	files := confinedFiles(parent)
	files.rewrite = files.leaveOutRemote
	resources, err := t.build(files)
	if err != nil && len(files.leftOut) > 0 {
		files.lenient = true
		resources, err = t.build(files)
	}
	result := Result{Resources: resources, LeftOut: files.leftOut}
	if err != nil {
		result.Failure = err.Error()
		result.Excused = files.denied || len(files.leftOut) > 0
	}
	parent.Send(result)
}

func (t buildTask) build(files *fileSystem) ([]Resource, error) {
	defer files.resetSchema()
	options := krusty.MakeDefaultOptions()
	options.LoadRestrictions = types.LoadRestrictionsNone // Argo CD may be set up so, and the caller draws the line.
	built, err := krusty.MakeKustomizer(options).Run(files, t.Directory)
	if err != nil {
		return nil, err
	}
	resources := make([]Resource, built.Size())
	for i, object := range built.Resources() {
		if resources[i], err = newResource(object); err != nil {
			return nil, err
		}
	}
	return resources, nil
}

func newResource(object *resource.Resource) (r Resource, err error) {
	if origin, _ := object.GetOrigin(); origin != nil { // A patch may have replaced the annotation.
		r.Origin = origin.Path
	}
	if err := object.SetOrigin(nil); err != nil {
		return r, err
	}
	r.YAML, err = object.AsYAML()
	return r, err
}

type noNetwork struct{ files *fileSystem }

func (n noNetwork) RoundTrip(*http.Request) (*http.Response, error) {
	n.files.denied = true
	return nil, errors.New("remote files are not fetched")
}
