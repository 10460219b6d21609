package simulator

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	namespace   = "argocd"
	setName     = "shop"
	projectName = "default"
)

var (
	clusterNames = []string{"c0", "c1", "c2"}
	fileNames    = []string{"g0", "g1", "g2"}
)

// wish is a version of the set: a list in wave 0, and then clusters and Git files in wave 1.
type wish struct {
	list    []string
	prefix  string
	version int
	// tolerations adds an empty list to the Helm values.
	tolerations  bool
	waves, eager bool
	policy       string
	// dropped says that the API server has left nothing of the list generator.
	dropped bool
	limit   string
	// syncPolicy is the template's.
	syncPolicy string
}

func (w wish) updates() bool { return w.policy == "sync" || w.policy == "create-update" }
func (w wish) deletes() bool { return w.policy == "sync" || w.policy == "create-delete" }

const specFormat = `{"goTemplate":true,"goTemplateOptions":["missingkey=error"],"syncPolicy":{"applicationsSync":%q},"generators":[
%s,
{"clusters":{"selector":{"matchLabels":{"fleet":"yes"}},"values":{"from":"cluster","wave":"1"}}},
{"git":{"repoURL":"https://git.example.com/rows","revision":%q,"files":[{"path":"*.json"}]}}],
"template":{"metadata":{"name":"%s{{.name}}","annotations":{"argocd.argoproj.io/sync-wave":"{{.values.wave}}"}},"spec":%s}}`

func (w wish) spec() json.RawMessage {
	elements := make([]string, len(w.list))
	for i, name := range w.list {
		elements[i] = fmt.Sprintf(`{"name":%q,"values":{"from":"element%d","wave":"0"}}`, name, i)
	}
	list := map[bool]string{false: `{"list":{"elements":[` + strings.Join(elements, ",") + `]}}`, true: "{}"}[w.dropped]
	return fmt.Appendf(nil, specFormat, w.policy, list, w.label(), w.prefix, w.applicationSpec("{{.values.from}}"))
}

// label is the revision that the set asks Git for, by which the world knows which spec a rendering is of.
func (w wish) label() string {
	return fmt.Sprint(w.list, w.prefix, w.version, w.tolerations, w.policy, w.dropped)
}

func (w wish) applicationSpec(from string) json.RawMessage {
	return fmt.Appendf(nil, `{"destination":{"server":%q},"project":"default","source":%s,"syncPolicy":%s}`,
		argo.LocalClusterServer, w.source(from), w.syncPolicy)
}

func (w wish) source(from string) string {
	values := map[bool]string{false: `{"replicas":2}`, true: `{"replicas":2,"tolerations":[]}`}[w.tolerations]
	return fmt.Sprintf(`{"helm":{"valuesObject":%s},"path":"%d/%s","repoURL":"https://git.example.com/apps","targetRevision":"main"}`,
		values, w.version, from)
}

func (w wish) annotate(annotations map[string]string) {
	annotations[appsetstatus.AnnotationSyncWaves] = strconv.FormatBool(w.waves)
	annotations[appsetstatus.AnnotationMaxDeletions] = w.limit
	annotations[appsetstatus.AnnotationPrune] = map[bool]string{true: "eager"}[w.eager]
}

// file is a Git file with the parameters of one row.
type file struct {
	name    string
	version int
	flaw    flaw
	// row, unless empty, is all of its content.
	row string
}

type flaw string

const (
	unparsable flaw = "unparsable"
	nameless   flaw = "nameless"
	valueless  flaw = "valueless"
)

func (f file) from(path string) string { return fmt.Sprintf("%s@%d", path, f.version) }

func (f file) content(path string) []byte {
	switch {
	case f.flaw == unparsable:
		return []byte("[")
	case f.row != "":
		return []byte(f.row)
	case f.flaw == nameless:
		return fmt.Appendf(nil, `{"values":{"from":%q,"wave":"1"}}`, f.from(path))
	case f.flaw == valueless:
		return fmt.Appendf(nil, `{"name":%q,"values":{"wave":"1"}}`, f.name)
	}
	return fmt.Appendf(nil, `{"name":%q,"values":{"from":%q,"wave":"1"}}`, f.name, f.from(path))
}

// wanted is what a wish comes to, worked out without the product's generators and templates.
type wanted struct {
	// from has what each row of a name says of itself.
	from                   map[string][]string
	incomplete, duplicates bool
}

// want takes nil for a commit that could not be read.
func want(w wish, clusters []string, c *commit) wanted {
	result := wanted{from: map[string][]string{}, incomplete: c == nil}
	add := func(name, from string) {
		name = w.prefix + name
		result.duplicates = result.duplicates || result.has(name)
		result.from[name] = append(result.from[name], from)
	}
	for i, name := range w.list {
		add(name, fmt.Sprint("element", i))
	}
	for _, name := range clusters {
		add(name, "cluster")
	}
	for i := 0; c != nil && i < len(fileNames); i++ {
		f, exists := c.files[fileNames[i]]
		result.incomplete = result.incomplete || f.flaw != ""
		if exists && f.flaw != unparsable && f.flaw != nameless {
			add(f.name, f.from(fileNames[i]))
		}
	}
	return result
}

func (w wanted) has(name string) bool { return w.from[name] != nil }

func (w wanted) names() []string { return slices.Sorted(maps.Keys(w.from)) }

// applicationSpec has what the world reads of an Application's spec.
type applicationSpec struct {
	Source struct {
		Helm struct {
			ValuesObject struct {
				Replicas    int    `json:"replicas"`
				Tolerations *[]int `json:"tolerations,omitempty"`
			} `json:"valuesObject"`
		} `json:"helm"`
		Path           string `json:"path"`
		RepoURL        string `json:"repoURL"`
		TargetRevision string `json:"targetRevision"`
	} `json:"source"`
}

func specOf(app *argo.Application) applicationSpec {
	return decode[applicationSpec](app.Unpinned().Spec)
}

// source is spelt as by wish.source.
func (s applicationSpec) source() string { return string(encode(s.Source)) }

func (s applicationSpec) version() int {
	version, _, _ := strings.Cut(s.Source.Path, "/")
	return decode[int]([]byte(version))
}

func (s applicationSpec) from() string {
	_, from, _ := strings.Cut(s.Source.Path, "/")
	return from
}

func encode(value any) []byte { return must(json.Marshal(value)) }

func decode[T any](encoded []byte) (value T) {
	err := json.Unmarshal(encoded, &value)
	return must(value, err)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
