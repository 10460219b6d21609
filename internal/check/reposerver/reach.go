package reposerver

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check/chart"
	"github.com/appsetstatus/appsetstatus/internal/check/kustomize"
	"github.com/appsetstatus/appsetstatus/internal/jsonscan"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// Footprint returns the absolute files and directories under review whose change could change an Application's
// manifests. It renders and fetches nothing, and errs toward more. With an error, any change could.
func (s *Server) Footprint(ctx context.Context, app Application) ([]string, error) {
	r := &rendering{Server: s, ctx: ctx, app: app}
	for _, spec := range app.Sources {
		if spec.givesNothing() {
			continue
		}
		var err error
		source, chosen := &source{rendering: r, Source: spec}, tools{}
		if spec.Chart == "" && s.UnderReview(spec.RepoURL, spec.TargetRevision) {
			if source, err = r.open(spec); err == nil {
				chosen, err = source.noteOwnFiles()
			}
		} else {
			source.repository.Revision = func() string { return "" }
			err = json.Unmarshal(spec.JSON, &chosen)
		}
		if err == nil && chosen.Helm != nil {
			err = source.noteValues(*chosen.Helm)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.output.Read, r.unreadable
}

// noteOwnFiles notes what a source under review may read, but for its values.
func (s *source) noteOwnFiles() (tools, error) {
	s.note(s.repository, s.directory)
	chosen, err := s.tools()
	options, _ := json.Marshal(chosen) // It was decoded from JSON.
	namesRevision := func(text string) bool { return strings.Contains(text, "ARGOCD_APP_REVISION") }
	isJsonnet := func(name string) bool { return path.Ext(name) == ".jsonnet" }
	switch {
	case err != nil:
	case chosen.Plugin != nil, jsonscan.AnyString(options, namesRevision),
		chosen.Directory != nil && slices.ContainsFunc(s.repository.Below(s.directory), isJsonnet):
		s.note(s.repository, ".")
	case chosen.Kustomize != nil:
		seen := map[string]bool{}
		s.noteKustomization(s.directory, seen)
		s.noteNamed(s.directory, options, seen)
	case chosen.Helm != nil:
		for _, dependency := range chart.ReadMetadata(s.peek(s.directory, chart.MetadataFile), s.peek(s.directory, "requirements.yaml")).Dependencies {
			if directory, isLocal := s.localDependency(dependency); isLocal {
				s.note(s.repository, directory)
			}
		}
	}
	return chosen, err
}

// peek returns nothing for a file that is missing.
func (s *source) peek(directory, name string) []byte {
	content, err := s.read(s.repository, path.Join(directory, name))
	s.remember(err)
	return content
}

func (s *source) noteValues(options helmOptions) error {
	entries := slices.Clone(options.ValueFiles)
	for _, parameter := range options.FileParameters {
		entries = append(entries, parameter.Path)
	}
	for _, entry := range entries {
		if other, _, ok := s.referred(entry); ok && !s.UnderReview(other.RepoURL, other.TargetRevision) {
			continue
		}
		file, err := s.locate(entry)
		if err != nil {
			return err
		}
		if file.isPattern() {
			file.name, _ = doublestar.SplitPattern(file.name)
		}
		s.note(file.repository, file.name)
	}
	return nil
}

func (s *source) noteKustomization(directory string, seen map[string]bool) {
	if seen[directory] {
		return
	}
	seen[directory] = true
	for _, name := range kustomize.FileNames() {
		if s.repository.isFile(path.Join(directory, name)) {
			s.noteNamed(directory, s.peek(directory, name), seen)
		}
	}
}

// noteNamed takes each string in a kustomization for a path, so that no field can be overlooked.
func (s *source) noteNamed(directory string, kustomization []byte, seen map[string]bool) {
	var fields map[string]any
	_ = yaml.Unmarshal(kustomization, &fields) // One that is broken reads nothing else.
	for key, value := range fields {
		// The settings of a plugin may name further files.
		if list, _ := value.([]any); len(list) > 0 && slices.Contains([]string{"generators", "transformers", "validators"}, strings.ToLower(key)) {
			s.note(s.repository, ".")
		}
	}
	eachString(fields, func(text string) {
		if kustomize.IsRemote(text) {
			if request, _, ok := splitRemote(text); ok && git.SameRepository(request.URL, s.RepoURL) {
				s.note(s.repository, ".")
			}
			return
		}
		_, afterKey, _ := strings.Cut(text, "=")
		for _, name := range []string{text, afterKey} {
			if name = path.Join(directory, name); name != ".." && !strings.HasPrefix(name, "../") {
				s.note(s.repository, name)
				s.noteKustomization(name, seen)
			}
		}
	})
}

func eachString(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case []any:
		for _, item := range value {
			eachString(item, visit)
		}
	case map[string]any:
		for _, item := range value {
			eachString(item, visit)
		}
	}
}
