package argo

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	jsonpatch "github.com/evanphx/json-patch/v5"
	jsonv2 "github.com/go-json-experiment/json"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// Reference is the part of a source that decides its revision.
type Reference struct {
	RepoURL        string `json:"repoURL"`
	Chart          string `json:"chart,omitempty"`
	TargetRevision string `json:"targetRevision,omitempty"`
	// TagPrefix narrows a range of versions to the Git tags that start with it.
	TagPrefix string `json:"tagPrefix,omitempty"`
}

// An abbreviation of digits alone is as likely to be a branch or a tag.
var fixedHash = regexp.MustCompile(`^([0-9a-fA-F]{40}|sha256:[0-9a-f]{64}|[0-9]*[a-f][0-9a-f]*)$`)

// Head describes it at a revision, as a status may show it.
func (r Reference) Head(revision string) appsetstatus.Head {
	return appsetstatus.Head{URL: redact.URL(r.RepoURL), Chart: r.Chart, Follows: r.TagPrefix + r.TargetRevision, Revision: revision}
}

// IsOCI reports whether it names an artifact in a registry, as opposed to a chart there.
func (r Reference) IsOCI() bool { return strings.HasPrefix(r.RepoURL, "oci://") }

// IsChart reports whether it names a chart in a Helm repository or a registry.
func (r Reference) IsChart() bool { return r.Chart != "" && !r.IsOCI() }

// Moves reports whether it follows a branch, a tag or a range, and not a commit, a digest or a full version.
func (r Reference) Moves() bool {
	const shortestHash = 7
	if r.IsChart() {
		_, err := semver.NewVersion(r.TargetRevision)
		return err != nil && r.TargetRevision != ""
	}
	_, err := semver.StrictNewVersion(strings.TrimPrefix(r.TargetRevision, "v"))
	return r.RepoURL != "" && err != nil && (len(r.TargetRevision) < shortestHash || !fixedHash.MatchString(r.TargetRevision))
}

// Source is where some of an Application's manifests come from.
type Source struct {
	Reference
	Path string `json:"path"`
}

// Sources are those of a spec that take effect. A hydrator's is its dry source.
type Sources struct {
	List     []Source
	Hydrated bool
	several  bool
}

// SourcesOf finds none in a malformed spec, which the API server would refuse.
func SourcesOf(spec json.RawMessage) Sources {
	var parsed struct {
		Source         *Source  `json:"source"`
		Sources        []Source `json:"sources"`
		SourceHydrator struct {
			DrySource Source `json:"drySource"`
		} `json:"sourceHydrator"`
	}
	switch err := jsonv2.Unmarshal(spec, &parsed); {
	case err != nil:
	case parsed.SourceHydrator.DrySource.RepoURL != "":
		return Sources{List: []Source{parsed.SourceHydrator.DrySource}, Hydrated: true}
	case len(parsed.Sources) > 0:
		return Sources{List: parsed.Sources, several: true}
	case parsed.Source != nil:
		return Sources{List: []Source{*parsed.Source}}
	}
	return Sources{}
}

// rewrite returns the spec with the revisions of a changed copy of its sources.
func (s Sources) rewrite(spec json.RawMessage, changed []Source) json.RawMessage {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value string `json:"value"`
	}
	var operations []operation
	for i, source := range s.List {
		revision := changed[i].TargetRevision
		if revision == source.TargetRevision {
			continue
		}
		change := operation{"add", "/source/targetRevision", revision}
		if s.Hydrated {
			change.Path = "/sourceHydrator/drySource/targetRevision"
		} else if s.several {
			change.Path = fmt.Sprintf("/sources/%d/targetRevision", i)
		}
		if revision == "" && !s.Hydrated { // The CRD demands the field of a dry source.
			change.Op = "remove"
		}
		operations = append(operations, change)
	}
	if operations == nil {
		return spec
	}
	encoded, _ := json.Marshal(operations)     // Strings always encode.
	patch, _ := jsonpatch.DecodePatch(encoded) // It is well-formed.
	if rewritten, err := patch.Apply(spec); err == nil {
		return rewritten
	}
	return spec // A source is null, which the API server refuses.
}

// SameSources reports whether two specs deploy from the same sources, with the same options.
func SameSources(a, b json.RawMessage) bool {
	var these, those map[string]json.RawMessage
	if jsonv2.Unmarshal(a, &these) != nil || jsonv2.Unmarshal(b, &those) != nil {
		return false
	}
	differs := func(field string) bool { return !SpecShape.Field(field).Equivalent(these[field], those[field]) }
	return !differs("source") && !differs("sources") && !differs("sourceHydrator")
}
