package generate

import (
	"cmp"
	"encoding/json"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Outline is what a set's generators say before they run.
type Outline struct {
	// Repositories are the addresses in the git and oci generators, unrendered.
	Repositories []string
	// Scopes has each top-level generator, such as generators[0].git.
	Scopes []string
	// Empty is the first generator that has no kind, such as generators[1].
	Empty string
}

// OutlineOf passes over what is malformed, which fails when it runs.
func OutlineOf(spec *argo.SetSpec) (outline Outline) {
	for i, raw := range spec.Generators {
		e, err := decodeEntry(raw)
		if err == nil && len(e.kinds) == 0 {
			outline.Empty = cmp.Or(outline.Empty, indexed("generators", i))
		}
		for _, kind := range e.kinds {
			outline.Scopes = append(outline.Scopes, indexed("generators", i)+"."+string(kind))
		}
		outline.addRepositories(e, 0)
	}
	return outline
}

func (o *Outline) addRepositories(e entry, depth int) {
	for _, kind := range e.kinds {
		var body struct {
			RepoURL    string            `json:"repoURL"`
			Generators []json.RawMessage `json:"generators"`
		}
		if kind == kindList || depth > maxDepth || json.Unmarshal(e.fields[string(kind)], &body) != nil {
			continue
		}
		if body.RepoURL != "" {
			o.Repositories = append(o.Repositories, body.RepoURL)
		}
		for _, raw := range body.Generators {
			child, _ := decodeEntry(raw)
			o.addRepositories(child, depth+1)
		}
	}
}
