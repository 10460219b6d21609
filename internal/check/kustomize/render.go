package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// release is that of the kustomize program which has the same library as go.mod.
const release = "v5.8.1"

func init() {
	for _, value := range []any{renderTask{}, chartQuestion{}, remoteQuestion{}, Remote{}, Rendering{}} {
		gob.Register(value)
	}
}

// Source is the kustomization of an Application.
type Source struct {
	// Directory is absolute.
	Directory string
	Edits     Edits
	// Unrestricted lets a kustomization read files outside its directory.
	Unrestricted, ManagedByLabel bool
}

// Host gets what a build needs. Its error ends the build, and is returned as it is.
type Host interface {
	Open(path string) File
	// Inflate renders an entry of helmCharts, of the kustomization in a directory.
	Inflate(directory, chartHome string, chart types.HelmChart) ([]byte, error)
	// Fetch gets a remote resource or component.
	Fetch(address string) (Remote, error)
}

// Remote is a directory that [Host.Open] can read, or else the content of a file.
type Remote struct {
	Directory string
	Content   []byte
	Failed    bool
}

// Rendering is the whole of a build, or why there is none.
type Rendering struct {
	YAML    []byte
	Failure string
	// Excused says that the failure may be due to what the build was denied.
	Excused bool
}

// Render builds a source as Argo CD would. Unlike [Build], it leaves nothing out.
func Render(ctx context.Context, workers *worker.Pool, source Source, host Host) (result Rendering, err error) {
	encoded, err := json.Marshal(source)
	if err != nil {
		return result, err
	}
	var hostErr error
	answers := map[any]*worker.Answer{}
	result, err = worker.Call[Rendering](ctx, workers, renderTask{encoded}, worker.Job{
		Key: "kustomize " + source.Directory,
		Answer: func(question any) *worker.Answer {
			if file, ok := question.(fileQuestion); ok {
				return &worker.Answer{Value: host.Open(file.Path), Items: 1}
			}
			if answers[question] == nil {
				ready := make(chan struct{})
				answer := &worker.Answer{Ready: ready}
				answers[question] = answer
				go func() {
					defer close(ready)
					remote, err := question.(slowQuestion).askOf(host)
					remote.Failed, hostErr = err != nil, cmp.Or(hostErr, err)
					answer.Value = remote
				}()
			}
			return answers[question]
		},
	})
	return result, cmp.Or(err, hostErr)
}

type slowQuestion interface {
	askOf(host Host) (Remote, error)
}

type remoteQuestion struct{ Address string }

func (q remoteQuestion) askOf(host Host) (Remote, error) { return host.Fetch(q.Address) }

// chartQuestion has the chart as JSON, since gob cannot carry its values.
type chartQuestion struct{ Directory, Home, Chart string }

func (q chartQuestion) askOf(host Host) (Remote, error) {
	var chart types.HelmChart
	if err := json.Unmarshal([]byte(q.Chart), &chart); err != nil {
		return Remote{}, err
	}
	output, err := host.Inflate(q.Directory, q.Home, chart)
	return Remote{Content: output}, err
}

// renderTask has the source as JSON.
type renderTask struct{ Source []byte }

func (t renderTask) Run(parent *worker.Parent) {
	r := &renderer{files: confinedFiles(parent)}
	r.files.rewrite = r.rewrite
	output, err := r.build(t.Source)
	// The library takes a failure to read a kustomization for its absence.
	if err = cmp.Or(r.failure, err); err != nil {
		parent.Send(Rendering{Failure: err.Error(), Excused: r.files.denied})
		return
	}
	parent.Send(Rendering{YAML: output})
}

// renderer shows the library each kustomization with its charts and remote parts turned into local ones.
type renderer struct {
	files   *fileSystem
	source  Source
	failure error
	// open are the kustomizations that lead to the one being read.
	open []includer
}

type includer struct {
	// namespace is its own or the one that it inherits, which its charts get.
	namespace string
	// unread are the paths of the includes that the build has yet to enter.
	unread []string
}

func (r *renderer) build(source []byte) ([]byte, error) {
	if err := json.Unmarshal(source, &r.source); err != nil {
		return nil, err
	}
	defer r.files.resetSchema()
	options := krusty.MakeDefaultOptions()
	options.AddManagedbyLabel = r.source.ManagedByLabel
	options.Reorder = krusty.ReorderOptionUnspecified
	if r.source.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := krusty.MakeKustomizer(options).Run(r.files, r.source.Directory)
	if err != nil {
		return nil, err
	}
	output, err := built.AsYaml()
	// The library knows its release only inside the kustomize program.
	const managedBy = konfig.ManagedbyLabelKey + ": kustomize-"
	return bytes.ReplaceAll(output, []byte(managedBy+provenance.GetProvenance().Semver()), []byte(managedBy+release)), err
}

func (r *renderer) rewrite(directory string, k *types.Kustomization) (err error) {
	defer func() { r.failure = cmp.Or(r.failure, err) }()
	if directory == r.source.Directory {
		if err := r.source.Edits.apply(k); err != nil {
			return err
		}
	}
	isPlugin := func(entry string) bool { return r.files.isForeignPlugin(directory, entry) }
	if slices.ContainsFunc(slices.Concat(k.Generators, k.Transformers, k.Validators), isPlugin) {
		r.files.denied = true
		return errors.New("it needs a Kustomize plugin, and none is run")
	}
	for _, entries := range [][]string{k.Resources, k.Components} {
		for i, entry := range entries {
			if IsRemote(entry) {
				if entries[i], err = r.fetch(directory, entry); err != nil {
					return err
				}
			}
		}
	}
	namespace := r.enter(directory, k)
	for _, chart := range k.HelmCharts {
		chart.Namespace = cmp.Or(chart.Namespace, namespace)
		output, err := r.inflate(directory, cmp.Or(k.HelmGlobals, &types.HelmGlobals{}).ChartHome, chart)
		if err != nil {
			return err
		}
		k.Resources = append(k.Resources, r.addFile(directory, output))
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	if k.Resources != nil && len(k.Resources) == 0 { // An empty list is valid, but would be lost in encoding.
		k.Resources = []string{r.addFile(directory, nil)}
	}
	return nil
}

// enter notes that the library, which goes depth first, has come to a kustomization. It returns the namespace of its charts.
func (r *renderer) enter(directory string, k *types.Kustomization) string {
	entered := includer{namespace: k.Namespace}
	for ; len(r.open) > 0; r.open = r.open[:len(r.open)-1] {
		last := &r.open[len(r.open)-1]
		if i := slices.Index(last.unread, directory); i >= 0 {
			last.unread = last.unread[i+1:]
			entered.namespace = cmp.Or(k.Namespace, last.namespace)
			break
		}
	}
	for _, entry := range slices.Concat(k.Resources, k.Components) {
		entered.unread = append(entered.unread, filepath.Join(directory, entry))
	}
	r.open = append(r.open, entered)
	return entered.namespace
}

func (r *renderer) ask(question slowQuestion) (Remote, error) {
	answer := r.files.parent.Ask(question).(Remote)
	if answer.Failed {
		return answer, errors.New("the host has the cause")
	}
	return answer, nil
}

// fetch returns the entry that takes the place of a remote one.
func (r *renderer) fetch(directory, entry string) (string, error) {
	remote, err := r.ask(remoteQuestion{entry})
	if err != nil || remote.Directory == "" {
		return r.addFile(directory, remote.Content), err
	}
	return filepath.Rel(directory, remote.Directory)
}

// inflate marks the objects of a chart as the library's generator does, which keeps their namespaces as they are.
func (r *renderer) inflate(directory, home string, chart types.HelmChart) ([]byte, error) {
	encoded, err := json.Marshal(chart)
	if err != nil {
		return nil, err
	}
	output, err := r.ask(chartQuestion{directory, home, string(encoded)})
	if err != nil {
		return nil, err
	}
	var marked bytes.Buffer
	err = kio.Pipeline{
		Inputs:  []kio.Reader{&kio.ByteReader{Reader: bytes.NewReader(output.Content), OmitReaderAnnotations: true}},
		Filters: []kio.Filter{kio.FilterAll(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true"))},
		Outputs: []kio.Writer{kio.ByteWriter{Writer: &marked}},
	}.Execute()
	return marked.Bytes(), err
}

// addFile returns the name of a new file in a directory.
func (r *renderer) addFile(directory string, content []byte) string {
	name := fmt.Sprintf(".fetched-%d.yaml", len(r.files.known))
	r.files.known[filepath.Join(directory, name)] = File{Content: content}
	return name
}
