package setscript

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIn(t *testing.T) {
	const wildcard = `"argoproj.io/*": {health.lua: return nil}`
	for name, test := range map[string]struct {
		data  map[string]string
		want  State
		fails bool
	}{
		"no data":              {want: Absent},
		"another kind":         {data: map[string]string{"resource.customizations.health.Service": Source()}, want: Absent},
		"ours":                 {data: map[string]string{Key: Source()}, want: Current},
		"ours, as YAML trims":  {data: map[string]string{Key: Source() + "\n"}, want: Current},
		"ours over a wildcard": {data: map[string]string{Key: Source(), "resource.customizations": wildcard}, want: Current},
		"edited":               {data: map[string]string{Key: "-- mine\n" + Source()}, want: Variant},
		"theirs":               {data: map[string]string{Key: "return nil"}, want: Foreign},
		"theirs by a wildcard": {data: map[string]string{"resource.customizations": wildcard}, want: Foreign},
		"beside broken YAML":   {data: map[string]string{Key: Source(), "resource.customizations": "{"}, want: Absent, fails: true},
	} {
		_, state, err := In(test.data)
		assert.Equal(t, test.want, state, name)
		assert.Equal(t, test.fails, err != nil, name)
	}
}
