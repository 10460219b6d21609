package manifest

import (
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
)

const mergeTag = "!!merge"

type syntax struct {
	root *yamlnode.Node
	// offset is the number of lines before the document.
	offset int
}

// Line follows a path such as spec.generators[0].list as far as the object has it. It returns the line that it got to
// and the rest of the path, which may go on with any text after a colon or a space.
func (o *Object) Line(path string) (line int, rest string) {
	node, line := o.syntax.root, o.syntax.root.Line
	for {
		label, value, after := child(node, path)
		if value == nil {
			return o.syntax.offset + line, path
		}
		node, line, path = value, label.Line, after
	}
}

// Find returns where somebody wrote a field, or the nearest one around it. The line is 0 where that cannot be told.
func (o *Object) Find(path string) (file string, line int) {
	if o.BuiltBy == "" {
		line, _ = o.Line(path)
		return o.File, line
	}
	if len(o.Sources) == 0 {
		return o.File, 0
	}
	file = o.Sources[0].File
	line, rest := o.Sources[0].Line(path)
	identifies := path == "" || path == "metadata.name" // Every patch has these.
	for _, patch := range o.Sources[1:] {
		patchLine, patchRest := patch.Line(path)
		if hasMore := patchRest == "" || len(patchRest) < len(rest); hasMore && !identifies {
			file = patch.File
			line = patchLine
			rest = patchRest
		}
	}
	return file, line
}

// Has reports whether the object has a field.
func (o *Object) Has(path string) bool {
	_, rest := o.Line(path)
	return rest == ""
}

func resolve(node *yamlnode.Node) *yamlnode.Node {
	if node.Kind == yamlnode.AliasNode {
		return node.Alias
	}
	return node
}

// child takes the first step of a path. The label is the key, or the item itself.
func child(node *yamlnode.Node, path string) (label, value *yamlnode.Node, rest string) {
	switch node = resolve(node); node.Kind {
	case yamlnode.SequenceNode:
		digits, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
		if index, err := strconv.Atoi(digits); err == nil && index >= 0 && index < len(node.Content) {
			return node.Content[index], node.Content[index], rest
		}
	case yamlnode.MappingNode:
		return field(node, path)
	}
	return nil, nil, path
}

// field takes the longest key that the path starts with, since keys may have dots of their own.
func field(mapping *yamlnode.Node, path string) (label, value *yamlnode.Node, rest string) {
	rest = path
	var merged []*yamlnode.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, candidate := mapping.Content[i], mapping.Content[i+1]
		if key.Tag == mergeTag {
			merged = append(merged, candidate)
		} else if after, ok := cutKey(path, key.Value); ok && len(after) < len(rest) {
			label, value, rest = key, candidate, after
		}
	}
	for i := 0; value == nil && i < len(merged); i++ {
		if source := resolve(merged[i]); source.Kind == yamlnode.SequenceNode {
			merged = append(merged, source.Content...)
		} else {
			label, value, rest = field(source, path)
		}
	}
	return label, value, rest
}

func cutKey(path, key string) (rest string, ok bool) {
	if strings.HasPrefix(path, "[") {
		if rest, ok = strings.CutPrefix(path, "["+key+"]"); ok {
			return rest, true
		}
		return strings.CutPrefix(path, "["+strconv.Quote(key)+"]")
	}
	rest, ok = strings.CutPrefix(strings.TrimPrefix(path, "."), key)
	return rest, ok && key != "" && (rest == "" || strings.ContainsRune(".[: ", rune(rest[0])))
}
