package generate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Kind is the key that names a generator in a spec.
type Kind string

// The kinds that an event from a Git host or a registry can concern.
const (
	KindGit         Kind = "git"
	KindOCI         Kind = "oci"
	KindPullRequest Kind = "pullRequest"
	KindPlugin      Kind = "plugin"
)

// KindSCMProvider lists repositories.
const KindSCMProvider Kind = "scmProvider"

const (
	kindList      Kind = "list"
	kindClusters  Kind = "clusters"
	kindDecisions Kind = "clusterDecisionResource"
	kindMatrix    Kind = "matrix"
	kindMerge     Kind = "merge"
)

// kinds is the order in which several generators of one entry run.
var kinds = []Kind{kindList, kindClusters, KindGit, KindSCMProvider, kindDecisions, KindPullRequest, kindMatrix, kindMerge, KindPlugin, KindOCI}

// maxDepth is the depth of the children of a matrix or merge inside another.
const maxDepth = 2

// node is one generator in a spec.
type node struct {
	commonFields

	kind Kind
	body json.RawMessage
	// path leads to it from spec, such as generators[0].matrix.generators[1].git.
	path     string
	depth    int
	selector postSelector
	children []*node
	// err says why the generator cannot run.
	err error
}

// commonFields are those that several kinds have.
type commonFields struct {
	Template            json.RawMessage   `json:"template"`
	Values              map[string]string `json:"values"`
	RequeueAfterSeconds *int64            `json:"requeueAfterSeconds"`
	Generators          []json.RawMessage `json:"generators"`
}

func (n *node) failure(prefix string, err error) Row {
	return Row{Origin: prefix + string(n.kind), Err: err}
}

func (n *node) decode(spec any) error { return decodeField(string(n.kind), n.body, spec) }

// entry is an item of a list of generators.
type entry struct {
	fields   map[string]json.RawMessage
	kinds    []Kind
	unknown  []string
	selector postSelector
}

func decodeEntry(raw json.RawMessage) (entry, error) {
	var e entry
	err := decodeField("generator", raw, &e.fields)
	if err != nil {
		return e, err
	}
	for _, kind := range kinds {
		if !isAbsent(e.fields[string(kind)]) {
			e.kinds = append(e.kinds, kind)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(e.fields)) {
		if key != "selector" && !slices.Contains(kinds, Kind(key)) {
			e.unknown = append(e.unknown, key)
		}
	}
	e.selector, err = parsePostSelector(e.fields["selector"])
	if err == nil && len(e.kinds) == 0 && len(e.unknown) > 0 {
		// The whole entry fails, since its Applications may date from when the kind was spelt right.
		err = unknownKind(e.unknown[0])
	}
	return e, err
}

// parseEntry returns the generators of a top-level entry, which may have any number of them.
func (r *reading) parseEntry(path string, raw json.RawMessage) ([]*node, error) {
	e, err := decodeEntry(raw)
	if err != nil {
		return nil, err
	}
	if len(e.kinds) == 0 {
		r.warnAbout(path, " has no generator and gives no rows; the API server drops a misspelt kind")
	}
	var nodes []*node
	for _, kind := range e.kinds {
		nodes = append(nodes, r.parseBody(node{kind: kind, path: path + "." + string(kind), selector: e.selector}, e.fields[string(kind)]))
	}
	for _, key := range e.unknown {
		nodes = append(nodes, &node{kind: Kind(key), err: unknownKind(key)})
	}
	return nodes, nil
}

// parseBody returns a generator of the same kind, path and selector as like, with the given body.
func (r *reading) parseBody(like node, body json.RawMessage) *node {
	n := &node{kind: like.kind, path: like.path, depth: like.depth, selector: like.selector, body: body}
	if n.err = n.decode(&n.commonFields); n.err == nil && (n.kind == kindMatrix || n.kind == kindMerge) {
		n.err = r.parseChildren(n)
	}
	return n
}

func (r *reading) parseChildren(n *node) error {
	switch count := len(n.Generators); {
	case n.depth >= maxDepth:
		return invalidGenerator("%s: matrix and merge can be nested only once", n.kind)
	case n.kind == kindMatrix && count != 2:
		return invalidGenerator("matrix: needs exactly 2 generators, and has %d", count)
	case count < 2:
		return invalidGenerator("merge: needs at least 2 generators, and has %d", count)
	}
	for i, raw := range n.Generators {
		child, err := r.parseChild(n, i, raw)
		if err != nil {
			return n.childError(i, err)
		}
		n.children = append(n.children, child)
	}
	return nil
}

func (r *reading) parseChild(parent *node, index int, raw json.RawMessage) (*node, error) {
	e, err := decodeEntry(raw)
	switch {
	case err != nil:
		return nil, err
	case len(e.kinds) == 0:
		return nil, invalidGenerator("has no generator; the API server drops a misspelt kind")
	case len(e.kinds) > 1:
		return nil, invalidGenerator("has both %s and %s; give each an entry of its own", e.kinds[0], e.kinds[1])
	}
	path, kind := indexed(parent.path+".generators", index), e.kinds[0]
	for _, key := range e.unknown {
		r.warnAbout(path, ": the unknown field %q is ignored", key)
	}
	child := r.parseBody(node{kind: kind, path: path + "." + string(kind), depth: parent.depth + 1, selector: e.selector}, e.fields[string(kind)])
	return child, child.err
}

func (n *node) childError(index int, err error) error {
	return fmt.Errorf("%s.generators[%d]: %w", n.kind, index, err)
}

func unknownKind(key string) error {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = string(kind)
	}
	return invalidGenerator("unknown generator %q; the kinds are %s", key, strings.Join(names, ", "))
}

func isAbsent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// decodeField decodes a part of a spec, and words a wrong type for people who wrote YAML.
func decodeField(name string, raw json.RawMessage, into any) error {
	if isAbsent(raw) {
		return nil
	}
	err := json.Unmarshal(raw, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := strings.TrimSuffix(name+"."+mismatch.Field, ".")
		return invalidGenerator("%s: found %s where %s belongs", field, mismatch.Value, describeKind(mismatch.Type.Kind()))
	}
	if err != nil {
		return invalidGenerator("%s: %v", name, err)
	}
	return nil
}

func describeKind(kind reflect.Kind) string {
	switch kind {
	case reflect.Invalid:
		return "null"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "a boolean"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "a map"
	default:
		return "a number"
	}
}

// describe names the type of a decoded value.
func describe(value any) string { return describeKind(reflect.ValueOf(value).Kind()) }
