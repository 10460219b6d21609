package reposerver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/chart"
	"github.com/appsetstatus/appsetstatus/internal/check/kustomize"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// Server renders for one Argo CD, with the checkout as it is on one side of a change. It is safe for concurrent use.
type Server struct {
	Installation argo.Installation
	Open         func(ctx context.Context, request git.Request) (Repository, error)
	// UnderReview reports whether a checkout with its edits stands for a revision of a repository.
	UnderReview func(url, revision string) bool
	Charts      *chart.Store
	Workers     *worker.Pool
}

// Output is the manifests of an Application, without Argo CD's tracking metadata.
type Output struct {
	Objects []Object
	// Read has the absolute paths of the files under review that were read or missed. It is set after a failure too.
	Read []string
	// AskedAPIs are those that its charts look for in the cluster.
	AskedAPIs []string
	// HasCharts says that another rendering may differ.
	HasCharts bool
}

// Failure is a fault for which Argo CD would not render the Application either. Any other error is a limit of ours.
type Failure struct {
	// File is absolute, and empty unless one file under review is known to be at fault.
	File    string
	Line    int
	Message string
}

func (f *Failure) Error() string { return f.Message }

// quotedInput matches where Kustomize and the YAML libraries quote a generator, a patch or a value, which may be a Secret's.
var quotedInput = regexp.MustCompile("&\\{.*\\}|config: `.*`|!!\\w+ `[^`]*`|" + `\[patch: .*\]|literal sources? .*|map\[.*[\]}]|in object .*`)

func failure(file, format string, args ...any) *Failure {
	message := strings.Join(strings.Fields(redact.Text(fmt.Sprintf(format, args...))), " ")
	return &Failure{File: file, Message: quotedInput.ReplaceAllString(message, redact.Mask)}
}

// rendering is one run for one Application.
type rendering struct {
	*Server
	ctx    context.Context
	app    Application
	output Output
	// unreadable is set by remember.
	unreadable error
}

// source is one of an Application's, opened.
type source struct {
	*rendering
	Source
	repository Repository
	// directory is the cleaned path.
	directory string
}

// Render returns the objects of all sources, in their order.
func (s *Server) Render(ctx context.Context, app Application) (Output, error) {
	r := &rendering{Server: s, ctx: ctx, app: app}
	for _, spec := range app.Sources {
		if spec.givesNothing() {
			continue
		}
		source, err := r.open(spec)
		if err == nil {
			err = source.render()
		}
		if errors.Is(err, chart.ErrNotListed) {
			err = failure("", "%v", err)
		}
		if err != nil {
			return r.output, err
		}
	}
	return r.output, nil
}

func (r *rendering) open(spec Source) (*source, error) {
	s := &source{rendering: r, Source: spec, directory: path.Clean(spec.Path)}
	var err error
	if spec.Chart == "" && !spec.isArtifact() {
		s.repository, err = r.openGit(spec)
		return s, err
	}
	var own tools
	_ = json.Unmarshal(spec.JSON, &own) // Its faults are reported with those of the overrides.
	request := chart.Request{Repository: spec.RepoURL, Version: spec.TargetRevision, PassCredentials: own.Helm != nil && own.Helm.PassCredentials}
	if !spec.isArtifact() {
		request.Name, s.directory = spec.Chart, "."
	}
	found, err := r.chart(request)
	if err == nil {
		s.repository, err = unpack(found)
	}
	return s, err
}

func (r *rendering) openGit(spec Source) (Repository, error) {
	return r.Open(r.ctx, git.Request{URL: spec.RepoURL, Revision: spec.TargetRevision, TagPrefix: spec.TagPrefix, Project: r.app.Project})
}

func (r *rendering) chart(request chart.Request) (chart.Chart, error) {
	request.Project = r.app.Project
	return r.Charts.Get(r.ctx, r.Installation, request)
}

func (s *source) render() error {
	if !s.repository.isDir(s.directory) {
		return failure("", "%s.path: the repository has no directory %q", s.Field, s.Path)
	}
	switch chosen, err := s.tools(); {
	case err != nil:
		return err
	case chosen.Plugin != nil:
		return errors.New("it needs a config management plugin, and none is run")
	case chosen.Helm != nil:
		return s.renderHelm(*chosen.Helm)
	case chosen.Kustomize != nil:
		return s.renderKustomize(*chosen.Kustomize)
	default:
		return s.renderDirectory(*chosen.Directory)
	}
}

// tools applies the overrides in the source's directory, and returns the options of the one tool that renders it.
func (s *source) tools() (chosen tools, err error) {
	merged, last := []byte(s.JSON), ""
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + s.app.InstanceName + ".yaml"} {
		if name = path.Join(s.directory, name); !s.repository.isFile(name) {
			continue
		}
		last = s.repository.onDisk(name)
		patch, err := s.read(s.repository, name)
		if err != nil {
			return chosen, err
		}
		if patch, err = yaml.YAMLToJSON(patch); err == nil && string(patch) != "null" {
			merged, err = jsonpatch.MergePatch(merged, patch)
		}
		if err != nil {
			return chosen, failure(last, "%s: %v", name, err)
		}
	}
	if err := json.Unmarshal(merged, &chosen); err != nil {
		return chosen, failure(last, "%s: %v", s.Field, err)
	}
	enables := s.app.Settings.enables
	has := func(isMarker func(name string) bool) bool {
		return slices.ContainsFunc(s.repository.in(s.directory), isMarker)
	}
	set := slices.DeleteFunc([]bool{chosen.Directory != nil, chosen.Helm != nil, chosen.Kustomize != nil, chosen.Plugin != nil}, func(is bool) bool { return !is })
	switch {
	case len(set) > 1:
		return chosen, failure(last, "%s: only one of directory, helm, kustomize and plugin may be set", s.Field)
	case chosen.Plugin != nil, chosen.Helm != nil && enables("helm"), chosen.Kustomize != nil && enables("kustomize"):
		return chosen, nil
	case len(set) == 0 && enables("kustomize") && has(kustomize.IsFile):
		return tools{Kustomize: &kustomizeOptions{}}, nil
	case len(set) == 0 && enables("helm") && has(func(name string) bool { return strings.HasSuffix(name, chart.MetadataFile) }):
		return tools{Helm: &helmOptions{}}, nil
	}
	return tools{Directory: cmp.Or(chosen.Directory, &directoryOptions{})}, nil
}

// expand substitutes the build environment.
func (s *source) expand(text string) string {
	return os.Expand(text, func(name string) string {
		if length, isRevision := map[string]int{"ARGOCD_APP_REVISION": 256, "ARGOCD_APP_REVISION_SHORT": 7, "ARGOCD_APP_REVISION_SHORT_8": 8}[name]; isRevision {
			return fmt.Sprintf("%.*s", length, s.repository.Revision())
		}
		return map[string]string{
			"$": "$", "ARGOCD_APP_NAME": s.app.InstanceName, "ARGOCD_APP_NAMESPACE": s.app.Namespace, "ARGOCD_APP_PROJECT_NAME": s.app.Project,
			"ARGOCD_APP_SOURCE_REPO_URL": s.RepoURL, "ARGOCD_APP_SOURCE_PATH": s.Path, "ARGOCD_APP_SOURCE_TARGET_REVISION": s.TargetRevision,
		}[name]
	})
}
