package reposerver

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check/jsonnet"
	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
)

// Object is a manifest.
type Object = map[string]any

var errNoKind = errors.New("a document is no object with a kind")

func (s *source) renderDirectory(options directoryOptions) error {
	matches := func(pattern, name string) bool {
		compiled, err := glob.Compile(pattern)
		return err == nil && compiled.Match(relativeTo(s.directory, name))
	}
	names := slices.DeleteFunc(slices.Clone(s.repository.Below(s.directory)), func(name string) bool {
		isManifest := options.DisableExtensionFilter || slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))
		return !isManifest || !options.Recurse && path.Dir(name) != s.directory ||
			options.Exclude != "" && matches(options.Exclude, name) || options.Include != "" && !matches(options.Include, name)
	})
	// The order of a walk decides which of two equal objects wins.
	slices.SortFunc(names, func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) })
	if err := s.repository.Prefetch(s.ctx, names); err != nil {
		return err
	}
	for _, name := range names {
		content, err := s.read(s.repository, name)
		switch content = manifest.Decode(content); {
		case err != nil, bytes.Contains(content, []byte("+argocd:skip-file-rendering")):
		case path.Ext(name) != ".jsonnet":
			err = s.addFile(name, content)
		case s.app.Settings.enables("jsonnet"):
			err = s.addJsonnet(name, options.Jsonnet)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addFile skips a file that does not even look like manifests, such as one of values.
func (s *source) addFile(name string, content []byte) error {
	objects, err := decode(content)
	has := func(key string) bool { return bytes.Contains(content, []byte(key)) }
	isOther := !has("apiVersion:") || !has("kind:") || !has("metadata:")
	if path.Ext(name) == ".json" {
		isOther = errors.Is(err, errNoKind) && bytes.HasPrefix(bytes.TrimSpace(content), []byte("{"))
	}
	if err == nil || len(objects) == 0 && isOther {
		s.output.Objects = append(s.output.Objects, objects...)
		return nil
	}
	if _, problems := manifest.Parse(name, content); len(problems) > 0 {
		fault := failure(s.repository.onDisk(name), "%s: %s", name, problems[0].Message)
		fault.Line = problems[0].Line
		return fault
	}
	return failure(s.repository.onDisk(name), "%s: %v", name, err)
}

func (s *source) addJsonnet(name string, options jsonnet.Program) error {
	program := jsonnet.Program{File: name, Libs: []string{s.directory}, ExtVars: slices.Clone(options.ExtVars), TLAs: slices.Clone(options.TLAs)}
	for _, lib := range options.Libs {
		program.Libs = append(program.Libs, resolve(".", lib))
	}
	for _, variables := range [][]jsonnet.Variable{program.ExtVars, program.TLAs} {
		for i := range variables {
			variables[i].Value = s.expand(variables[i].Value)
		}
	}
	result, err := jsonnet.Evaluate(s.ctx, s.Workers, program, func(name string) ([]byte, bool) {
		content, err := s.read(s.repository, name)
		s.remember(err)
		return content, err == nil
	})
	if err := errors.Join(err, s.unreadable); err != nil {
		return err
	}
	if result.Failure != "" {
		return failure("", "%s", result.Failure)
	}
	var list []json.RawMessage
	if json.Unmarshal([]byte(result.JSON), &list) != nil {
		list = []json.RawMessage{[]byte(result.JSON)}
	}
	for _, document := range list {
		if err := s.add(name, document); err != nil {
			return err
		}
	}
	return nil
}

// add takes the output of a tool.
func (s *source) add(from string, output []byte) error {
	objects, err := decode(output)
	if err != nil {
		return failure("", "the output of %s: %v", from, err)
	}
	s.output.Objects = append(s.output.Objects, objects...)
	return nil
}

// decode returns the objects up to the first fault, with lists unpacked.
func decode(documents []byte) (objects []Object, _ error) {
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(documents), 4096)
	for {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			// The library's other messages quote the document, which may be a Secret.
			if _, rest, hasLine := strings.Cut(err.Error(), "yaml: line "); hasLine {
				return objects, errors.New("line " + rest)
			}
			return objects, errors.New("a document is neither valid YAML nor JSON")
		}
		if len(document) == 0 || string(document) == "null" {
			continue
		}
		var object Object
		if utiljson.Unmarshal(document, &object) != nil || object["kind"] == nil {
			return objects, errNoKind
		}
		items, hasItems := object["items"]
		list, isList := items.([]any)
		if !isList && (!hasItems || items != nil || object["spec"] != nil || object["status"] != nil) {
			list = []any{object}
		}
		for _, item := range list {
			if object, isList = item.(Object); !isList {
				return objects, errNoKind
			}
			objects = append(objects, object)
		}
	}
}
