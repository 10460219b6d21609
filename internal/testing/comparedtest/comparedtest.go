// Package comparedtest gives tests what Argo CD writes to an Application's status.sync.comparedTo after an edit.
package comparedtest

import (
	_ "embed"
	"encoding/json"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

//go:embed edits.yaml
var table []byte

// Edit is a change of an Application's spec.
type Edit struct {
	Name string
	// From and To are the spec, and Recorded is comparedTo after the edit. Before it, comparedTo equals From.
	From, To, Recorded json.RawMessage
	// Counts says that the Application is not ready until it is compared again, and SameInLua that a script cannot tell.
	Counts, SameInLua bool
}

type fields = map[string]json.RawMessage

// Edits returns each edit of a source twice: of spec.source, and of an item of spec.sources.
func Edits(t testing.TB) []Edit {
	t.Helper()
	var rows []struct {
		Name, Counts       string
		From, To, Recorded fields
		InSpec, SameInLua  bool
	}
	require.NoError(t, yaml.UnmarshalStrict(table, &rows))
	var edits []Edit
	for _, row := range rows {
		require.Contains(t, []string{"always", "never", "inSources"}, row.Counts, row.Name)
		if row.Recorded == nil {
			row.Recorded = row.To
		}
		add := func(place string, counts bool, spec func(fields) json.RawMessage) {
			edits = append(edits, Edit{place + "/" + row.Name, spec(row.From), spec(row.To), spec(row.Recorded), counts, row.SameInLua})
		}
		if row.InSpec {
			add("spec", row.Counts == "always", func(f fields) json.RawMessage { return extend(t, specWith("source", source), f) })
			continue
		}
		add("source", row.Counts == "always", func(f fields) json.RawMessage {
			return specWith("source", string(extend(t, []byte(source), f)))
		})
		add("sources", row.Counts != "never", func(f fields) json.RawMessage {
			return specWith("sources", "["+string(extend(t, []byte(source), f))+"]")
		})
	}
	return edits
}

const source = `{"repoURL":"https://git.example.com/shop.git","path":"app"}`

func specWith(field, value string) json.RawMessage {
	return json.RawMessage(`{"destination":{"name":"in-cluster"},"` + field + `":` + value + `}`)
}

func extend(t testing.TB, object json.RawMessage, more fields) json.RawMessage {
	t.Helper()
	var all fields
	require.NoError(t, json.Unmarshal(object, &all))
	maps.Copy(all, more)
	encoded, err := json.Marshal(all)
	require.NoError(t, err)
	return encoded
}
