// Package manifest reads Kubernetes objects from files as kubectl does, and remembers the line of each field.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// Object is a document with a kind, or an item of a List.
type Object struct {
	APIVersion, Kind, Name string
	JSON                   []byte
	File                   string
	// BuiltBy is the kustomization file or the Chart.yaml that made it, if any. Its lines are then not those of File.
	BuiltBy string
	// Sources are what a kustomization made it of, if that is known: a resource, and then its patches.
	Sources []Object

	syntax syntax
}

// Unit is the file that stands for all objects that are read or built together with this one.
func (o *Object) Unit() string { return cmp.Or(o.BuiltBy, o.File) }

// Problem is why a document cannot be read.
type Problem struct {
	Line    int
	Message string
	// Document is the text that has the problem.
	Document []byte
}

// Parse returns the objects in a file. A document with a problem gives no object, and does not affect the others.
func Parse(file string, data []byte) (objects []Object, problems []Problem) {
	for _, doc := range split(Decode(data)) {
		encoded, tree, found := doc.parse()
		problems = append(problems, found...)
		if len(found) == 0 {
			objects = appendObjects(objects, Object{JSON: encoded, File: file, syntax: tree})
		}
	}
	return objects, problems
}

// parse reads the text twice: kubectl's library decides what each scalar means, but knows no lines.
func (d document) parse() (encoded []byte, tree syntax, problems []Problem) {
	if problem, found := d.invalidUTF8(); found {
		return nil, tree, []Problem{problem}
	}
	tree = d.syntax()
	if problems = d.keyProblems(tree.root, nil); len(problems) > 0 {
		return nil, tree, problems
	}
	if json.Valid(d.text) {
		return bytes.TrimSpace(d.text), tree, nil
	}
	encoded, err := yaml.YAMLToJSON(d.text)
	if err != nil {
		return nil, tree, []Problem{d.syntaxProblem(err)}
	}
	return encoded, tree, nil
}

func (d document) syntax() syntax {
	var node yamlnode.Node
	if yamlnode.Unmarshal(d.text, &node) != nil || len(node.Content) == 0 {
		return syntax{offset: d.offset, root: &yamlnode.Node{Line: 1}}
	}
	return syntax{offset: d.offset, root: node.Content[0]}
}

// appendObjects unpacks lists, and leaves out whatever has no kind.
func appendObjects(objects []Object, object Object) []Object {
	var header struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name string `json:"name"`
		} `json:"metadata"`
		Items []json.RawMessage `json:"items"`
	}
	items := object.syntax.root
	// A field of another type stays empty, which is all that matters about it here.
	if bytes.HasPrefix(object.JSON, []byte("[")) {
		_ = json.Unmarshal(object.JSON, &header.Items)
	} else {
		_ = json.Unmarshal(object.JSON, &header)
		if !strings.HasSuffix(header.Kind, "List") {
			object.APIVersion = header.APIVersion
			object.Kind = header.Kind
			object.Name = header.Metadata.Name
			if object.Kind != "" || object.APIVersion != "" {
				objects = append(objects, object)
			}
			return objects
		}
		if _, value, _ := child(items, "items"); value != nil {
			items = resolve(value)
		}
	}
	for i, item := range header.Items {
		tree := object.syntax
		if items.Kind == yamlnode.SequenceNode && i < len(items.Content) {
			tree.root = items.Content[i]
		}
		objects = appendObjects(objects, Object{JSON: item, File: object.File, syntax: tree})
	}
	return objects
}

// ItemLines returns the line of each item of a file whose first document is a list.
func ItemLines(data []byte) []int {
	documents := split(Decode(data))
	if len(documents) == 0 {
		return nil
	}
	var lines []int
	if tree := documents[0].syntax(); tree.root.Kind == yamlnode.SequenceNode {
		for _, item := range tree.root.Content {
			lines = append(lines, tree.offset+item.Line)
		}
	}
	return lines
}
