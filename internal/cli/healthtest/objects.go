package healthtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ReadObjects is [DecodeObjects] for a file.
func ReadObjects(path string) ([]*unstructured.Unstructured, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return DecodeObjects(path, file)
}

// DecodeObjects reads YAML or JSON documents, and takes lists apart.
func DecodeObjects(name string, in io.Reader) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	add := func(object runtime.Object) error {
		objects = append(objects, object.(*unstructured.Unstructured))
		return nil
	}
	content, err := io.ReadAll(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(content), 4096)
	for number := 1; ; number++ {
		var document runtime.RawExtension
		var object unstructured.Unstructured
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && len(objects) == 0:
			return nil, fmt.Errorf("%s holds no object", name)
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			err = withLine(err, content)
		case document.Raw == nil:
		case object.UnmarshalJSON(document.Raw) != nil:
			err = errors.New("it is not an object with a kind")
		case object.IsList() && strings.HasSuffix(object.GetKind(), "List"):
			err = object.EachListItem(add)
		default:
			err = add(&object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s, document %d: %w", name, number, err)
		}
	}
}
