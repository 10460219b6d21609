package generate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

type listSpec struct {
	Elements     []json.RawMessage `json:"elements"`
	ElementsYAML *string           `json:"elementsYaml"`
}

func (r *reading) listRows(n *node, scope string) ([]Row, error) {
	var spec listSpec
	if err := n.decode(&spec); err != nil {
		return nil, err
	}
	if spec.Elements == nil && spec.ElementsYAML == nil {
		r.warnAbout(n.path, " has neither elements nor elementsYaml, and gives no rows")
	}
	rows := make([]Row, len(spec.Elements))
	for i, element := range spec.Elements {
		rows[i] = r.elementRow(element)
		rows[i].Origin = indexed(scope+".elements", i)
	}
	if spec.ElementsYAML != nil {
		rows = append(rows, r.elementsYAMLRows(*spec.ElementsYAML, scope+".elementsYaml")...)
	}
	return rows, nil
}

func (r *reading) elementRow(raw json.RawMessage) Row {
	var element any
	if err := json.Unmarshal(raw, &element); err != nil {
		return Row{Err: invalidParameters("%v", err)}
	}
	params, ok := element.(map[string]any)
	if !ok && element != nil {
		return Row{Err: invalidParameters("the element is %s, not a map", describe(element))}
	}
	if !r.dialect.GoTemplate {
		flat, err := legacyElement(params)
		return Row{Params: flat, Err: err}
	}
	row := Row{Params: params}
	if hasNumber(params) {
		// Only a second reading can tell how the numbers were written.
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if decoder.Decode(&element) == nil {
			row.Warnings = spellingWarnings("", respeltInJSON(nil, "", element))
		}
	}
	return row
}

// legacyElement accepts strings, and a map of them under "values".
func legacyElement(element map[string]any) (map[string]any, error) {
	params := make(map[string]any, len(element))
	values, hasValues := element["values"].(map[string]any)
	if value, present := element["values"]; present && !hasValues {
		return nil, invalidParameters("values is %s; without goTemplate it must be a map of strings", describe(value))
	}
	maps.Copy(params, element)
	delete(params, "values")
	for key, value := range values {
		params["values."+key] = value
	}
	var wrong []string
	for key, value := range params {
		if _, ok := value.(string); !ok {
			wrong = append(wrong, key)
		}
	}
	if len(wrong) > 0 {
		key := slices.Min(wrong)
		return nil, invalidParameters("%q is %s; without goTemplate it must be a quoted string", key, describe(params[key]))
	}
	return params, nil
}

func (r *reading) elementsYAMLRows(text, scope string) []Row {
	doc, err := parseCached([]byte(text), r.options.MaxFileBytes)
	if err == nil && !doc.isList && doc.items[0].params != nil {
		err = invalidParameters("is a map, not a list of maps")
	}
	if err != nil {
		return []Row{{Origin: scope, Err: fmt.Errorf("elementsYaml: %w", err)}}
	}
	if !doc.isList {
		return nil
	}
	rows := make([]Row, len(doc.items))
	for i, item := range doc.items {
		rows[i] = Row{Origin: indexed(scope, i), Params: item.params, Warnings: doc.warnings("elementsYaml", i)}
	}
	return rows
}
