// Package chart reads Helm charts: from archives, from Helm and OCI repositories, and from a cache of those.
package chart

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

const (
	// MetadataFile makes a directory a chart.
	MetadataFile = "Chart.yaml"
	// maxBytes bounds an index and a chart, packed and unpacked.
	maxBytes = 128 << 20
	// maxDepth bounds the archives within archives.
	maxDepth = 8
)

var (
	askedAPI   = regexp.MustCompile(`APIVersions\.Has\s+"([\w./-]+)"`)
	knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/2019-09/|draft/2020-12/)?schema#?$`)
)

// Files is the content of a chart by relative path.
type Files map[string][]byte

// Unpack reads an archive that has the chart in its one directory.
func Unpack(archive []byte) (Files, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	reader := tar.NewReader(io.LimitReader(unzipped, maxBytes))
	files, room := Files{}, int64(maxBytes)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		_, name, _ := strings.Cut(path.Clean(header.Name), "/")
		switch room -= header.Size; {
		case room < 0:
			return nil, fmt.Errorf("the archive holds more than %d MiB", maxBytes>>20)
		case header.Typeflag != tar.TypeReg:
		case !fs.ValidPath(name):
			return nil, fmt.Errorf("the entry %q is outside the chart's directory", header.Name)
		default:
			if files[name], err = io.ReadAll(reader); err != nil {
				return nil, err
			}
		}
	}
}

// Pack returns an archive of the files, in a directory that has the name of the chart.
func (f Files) Pack() []byte {
	directory := cmp.Or(strings.Trim(path.Base(ReadMetadata(f[MetadataFile]).Name), "./"), "chart")
	var archive bytes.Buffer
	// Nothing fails in writing to memory.
	zipped, _ := gzip.NewWriterLevel(&archive, gzip.BestSpeed)
	writer := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_ = writer.WriteHeader(&tar.Header{Name: directory + "/" + name, Mode: 0o600, Size: int64(len(f[name]))})
		_, _ = writer.Write(f[name])
	}
	_, _ = writer.Close(), zipped.Close()
	return archive.Bytes()
}

// Survey is what must be known of a chart and its dependencies before it is rendered.
type Survey struct {
	// AskedAPIs are those that the templates look for in the cluster.
	AskedAPIs []string
	// OpenSchema says that validating the values could make helm read another file or a URL.
	OpenSchema bool
}

// Survey looks through the files.
func (f Files) Survey() (s Survey) {
	s.add(f, 0)
	return s
}

// add also looks into the archives among the files. One that it cannot look into may have any schema.
func (s *Survey) add(files Files, depth int) {
	for name, content := range files {
		if path.Ext(name) == ".tgz" {
			if inner, err := Unpack(content); err == nil && depth < maxDepth {
				s.add(inner, depth+1)
			} else {
				s.OpenSchema = true
			}
			continue
		}
		for _, match := range askedAPI.FindAllSubmatch(content, -1) {
			s.AskedAPIs = append(s.AskedAPIs, string(match[1]))
		}
		if path.Base(name) == "values.schema.json" {
			var schema any
			s.OpenSchema = s.OpenSchema || json.Unmarshal(content, &schema) != nil || refersOutside(schema)
		}
	}
}

func refersOutside(schema any) bool {
	switch schema := schema.(type) {
	case []any:
		return slices.ContainsFunc(schema, refersOutside)
	case map[string]any:
		for key, value := range schema {
			text, isText := value.(string)
			isReference := slices.Contains([]string{"$ref", "$dynamicRef", "$recursiveRef"}, key) && !strings.HasPrefix(text, "#")
			if isText && (isReference || key == "$schema" && !knownDraft.MatchString(text)) || refersOutside(value) {
				return true
			}
		}
	}
	return false
}

// Metadata is what Chart.yaml, requirements.yaml and their lock files have in common.
type Metadata struct {
	Name, Version string
	Dependencies  []Dependency
}

// Dependency is a chart that another needs.
type Dependency struct{ Name, Version, Repository string }

// ReadMetadata lets a later file override an earlier one. It leaves faults in them for helm to report.
func ReadMetadata(contents ...[]byte) (m Metadata) {
	for _, content := range contents {
		_ = yaml.Unmarshal(content, &m)
	}
	return m
}

// Vendored returns the charts in the directory charts, by their paths.
func (f Files) Vendored() map[string]Metadata {
	found := map[string]Metadata{}
	for name, content := range f {
		if isArchive, _ := path.Match("charts/*.tgz", name); isArchive {
			files, _ := Unpack(content) // Helm says what is wrong with it.
			found[name] = ReadMetadata(files[MetadataFile])
		} else if isDirectory, _ := path.Match("charts/*/"+MetadataFile, name); isDirectory {
			found[path.Dir(name)] = ReadMetadata(content)
		}
	}
	return found
}
