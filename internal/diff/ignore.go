package diff

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

// ignoreRule is one pointer or one jq expression of ignoreApplicationDifferences.
type ignoreRule struct {
	application string // empty for all
	field       string
	pointer     []any
	query       *gojq.Code
	err         error
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

func compileIgnoreRules(differences []argo.IgnoreDifference) []ignoreRule {
	var rules []ignoreRule
	for i, difference := range differences {
		for _, pointer := range difference.JSONPointers {
			rest, valid := strings.CutPrefix(pointer, "/")
			if !valid { // It points at nothing.
				continue
			}
			rule := ignoreRule{application: difference.Name}
			for token := range strings.SplitSeq(rest, "/") {
				rule.pointer = append(rule.pointer, unescapePointer.Replace(token))
			}
			rules = append(rules, rule)
		}
		for j, expression := range difference.JQPathExpressions {
			rule := ignoreRule{application: difference.Name, field: fmt.Sprintf("ignoreApplicationDifferences[%d].jqPathExpressions[%d]", i, j)}
			var err error
			if rule.query, err = compilePathQuery(expression); err != nil {
				rule.err = rule.fault(appsetstatus.Errorf(appsetstatus.ReasonRejected, "%q is not valid jq: %v", expression, err))
			}
			rules = append(rules, rule)
		}
	}
	return rules
}

func (r *ignoreRule) fault(err error) error {
	return fieldpath.InSet("spec." + r.field).Wrap(fmt.Errorf("%s: %w", r.field, err))
}

func compilePathQuery(expression string) (*gojq.Code, error) {
	// On its own first, so that a syntax error is about what the user wrote.
	if _, err := gojq.Parse(expression); err != nil {
		return nil, err
	}
	query, err := gojq.Parse("path(" + expression + "\n)")
	if err != nil {
		return nil, err
	}
	return gojq.Compile(query)
}

func rulesFor(rules []ignoreRule, application string) ([]*ignoreRule, error) {
	var applicable []*ignoreRule
	for i := range rules {
		if rule := &rules[i]; rule.application == "" || rule.application == application {
			if rule.err != nil {
				return nil, rule.err
			}
			applicable = append(applicable, rule)
		}
	}
	return applicable, nil
}

// marks is the tree of the ignored parts of a value. A nil tree has none.
type marks struct {
	whole bool
	below map[any]*marks // by key or by index
}

func (m *marks) isWhole() bool { return m != nil && m.whole }

func (m *marks) at(step any) *marks {
	if m == nil {
		return nil
	}
	return m.below[step]
}

func (m *marks) with(step any, child *marks) *marks {
	if child == nil {
		return m
	}
	if m == nil {
		m = &marks{}
	}
	if m.below == nil {
		m.below = map[any]*marks{}
	}
	m.below[step] = child
	return m
}

// add marks the path, if the value has it.
func (m *marks) add(value any, path []any) *marks {
	if len(path) == 0 {
		return &marks{whole: true}
	}
	switch value := value.(type) {
	case map[string]any:
		if key, ok := path[0].(string); ok && value[key] != nil {
			return m.with(key, m.at(key).add(value[key], path[1:]))
		}
	case []any:
		start, end := indexRange(path[0], len(value))
		if _, isSlice := path[0].(map[string]any); isSlice && len(path) > 1 { // The next index counts from the slice's start.
			first, last := indexRange(path[1], max(end-start, 0))
			start, end, path = start+first, start+last, path[1:]
		}
		for i := start; i < end; i++ {
			m = m.with(i, m.at(i).add(value[i], path[1:]))
		}
	}
	return m
}

// indexRange resolves a pointer's token, or jq's index or slice. Negative numbers count from the end.
func indexRange(step any, length int) (start, end int) {
	index := func(value any) (int, bool) {
		i, err := strconv.Atoi(fmt.Sprint(value))
		if i < 0 {
			i += length
		}
		return i, err == nil
	}
	if slice, ok := step.(map[string]any); ok {
		start, _ = index(slice["start"])
		if end, ok = index(slice["end"]); !ok {
			end = length
		}
		return max(start, 0), min(end, length)
	}
	if i, ok := index(step); ok && i >= 0 && i < length {
		return i, i + 1
	}
	return 0, 0
}

// markIgnored finds what the rules ignore in a document.
func markIgnored(rules []*ignoreRule, document map[string]any) *marks {
	var found *marks
	for _, rule := range rules {
		for _, path := range rule.paths(document) {
			found = found.add(document, path)
		}
	}
	return found
}

// paths runs a jq rule. One that does not fit the document, as when it iterates over a missing list, ignores nothing.
func (r *ignoreRule) paths(document map[string]any) [][]any {
	if r.query == nil {
		return [][]any{r.pointer}
	}
	var paths [][]any
	for results := r.query.Run(document); ; {
		result, more := results.Next()
		if !more {
			return paths
		}
		switch result := result.(type) {
		case []any:
			paths = append(paths, result)
		case error:
			return nil
		}
	}
}
