package chart

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheIndexGivesTheNewestInARange(t *testing.T) {
	var listed []entry
	for _, version := range []string{"1.9.0", "v1.10.0", "2.0.0-rc.1", "nightly"} {
		listed = append(listed, entry{version, []string{"url"}})
	}
	for version, want := range map[string]string{"": "v1.10.0", "1.*": "v1.10.0", "1.10.0": "v1.10.0", "~1.9": "1.9.0", ">=2.0.0-0": "2.0.0-rc.1", "nightly": "nightly", "3": ""} {
		found, ok := index{map[string][]entry{"web": listed}}.find("web", version)
		assert.Equal(t, want, found.Version, version)
		assert.Equal(t, want != "", ok)
	}
}

func TestASurveyLooksIntoDependencies(t *testing.T) {
	for schema, open := range map[string]bool{
		`{"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"$ref": {"$ref": "#/$defs/a"}}}`: false,
		`{"allOf": [{"\u0024ref": "file:///a"}]}`: true,
		`{"$schema": "https://example.com/own"}`:  true,
	} {
		inner := Files{"values.schema.json": []byte(schema), "templates/a.yaml": []byte(`{{if $.Capabilities.APIVersions.Has "a/v1"}}`)}
		assert.Equal(t, Survey{[]string{"a/v1"}, open}, Files{"charts/a.tgz": inner.Pack()}.Survey(), schema)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(Files{"Chart.yaml": []byte("name: web")}.Pack())
	f.Add(Files{"../../../outside": nil}.Pack())
	f.Fuzz(func(t *testing.T, archive []byte) {
		files, _ := Unpack(archive)
		for name := range files {
			assert.True(t, fs.ValidPath(name), name)
		}
	})
}
