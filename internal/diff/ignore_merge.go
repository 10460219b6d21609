package diff

import (
	"reflect"
	"slices"
)

// maxRounds bounds the search for a state that the ignore rules leave as it is.
const maxRounds = 8

// keepIgnored returns the desired document with the live one's ignored parts.
func keepIgnored(rules []*ignoreRule, live, desired map[string]any) (map[string]any, error) {
	desiredMarks := markIgnored(rules, desired)
	// A rule may select by a field that the update changes, and then protects less than before. Repeating until
	// nothing changes gets there in one write.
	for range maxRounds {
		merged, _ := combine("", marked{live, markIgnored(rules, live)}, marked{desired, desiredMarks}).(map[string]any)
		if reflect.DeepEqual(merged, live) {
			break
		}
		var err error
		if live, err = normalize(merged); err != nil {
			return nil, err
		}
	}
	return live, nil
}

// marked is a part of a document with what the rules ignore in it. Its value is nil if the document lacks the part.
type marked struct {
	value any
	marks *marks
}

func (m marked) field(key string) marked {
	entries, _ := m.value.(map[string]any)
	return marked{entries[key], m.marks.at(key)}
}

func (m marked) items() []marked {
	values, _ := m.value.([]any)
	items := make([]marked, len(values))
	for i, value := range values {
		items[i] = marked{value, m.marks.at(i)}
	}
	return items
}

// visible returns the value without its ignored parts, and nil if nothing else is left of it.
func (m marked) visible() any {
	if m.marks == nil {
		return m.value
	}
	if m.marks.whole {
		return nil
	}
	if entries, ok := m.value.(map[string]any); ok {
		rest := map[string]any{}
		for key := range entries {
			if value := m.field(key).visible(); value != nil {
				rest[key] = value
			}
		}
		return unlessEmpty(rest)
	}
	var rest []any
	for _, item := range m.items() {
		if !item.marks.isWhole() {
			rest = append(rest, item.visible())
		}
	}
	return unlessEmpty(rest)
}

func unlessEmpty[T []any | map[string]any](value T) any {
	if len(value) == 0 {
		return nil
	}
	return value
}

// combine returns the desired value with the ignored parts of the live one; nil means absent.
func combine(path string, live, desired marked) any {
	switch {
	case live.marks == nil && desired.marks == nil:
		return desired.value
	case live.marks.isWhole() && (desired.marks.isWhole() || desired.value == nil), desired.marks.isWhole() && live.value == nil:
		return live.value
	case live.marks.isWhole() || desired.marks.isWhole(): // The rule's condition holds on one side only.
		return desired.value
	case desired.value == nil && meaningfulWhenEmpty[path], live.value == nil && namesRepository[path]:
		return desired.value
	}
	present := desired.value
	if present == nil {
		present = live.value
	}
	switch present.(type) {
	case map[string]any:
		return combineMaps(path, live, desired)
	case []any:
		return combineLists(path, live, desired)
	}
	return desired.value
}

var (
	// An ignored field does not keep these alive once the template drops them: what is left of automated would still sync.
	meaningfulWhenEmpty = map[string]bool{
		"/spec/source": true, "/spec/sourceHydrator": true, "/spec/sourceHydrator/hydrateTo": true, "/spec/syncPolicy/automated": true,
	}
	// When these are new they start with the template's ignored fields, as a new Application does: a source without its
	// revision would deploy HEAD.
	namesRepository = map[string]bool{"/spec/source": true, "/spec/sourceHydrator": true}
	// A source may have only one of these.
	toolBlocks = []string{"directory", "helm", "kustomize", "plugin"}
)

func combineMaps(path string, live, desired marked) any {
	liveEntries, _ := live.value.(map[string]any)
	desiredEntries, _ := desired.value.(map[string]any)
	namesTool := desiredEntries["repoURL"] != nil && slices.ContainsFunc(toolBlocks, func(tool string) bool { return desiredEntries[tool] != nil })
	merged := map[string]any{}
	for key := range overlayKeys(liveEntries, desiredEntries) {
		replacedTool := namesTool && desiredEntries[key] == nil && slices.Contains(toolBlocks, key) && live.field(key).visible() != nil
		if value := combine(path+"/"+key, live.field(key), desired.field(key)); value != nil && !replacedTool {
			merged[key] = value
		}
	}
	if desiredEntries == nil || live.value == nil && desired.visible() == nil && !meaningfulWhenEmpty[path] {
		return unlessEmpty(merged)
	}
	return merged
}

// combineLists follows the desired list. Its items take the ignored fields of their live counterparts, and a new item
// comes whole, as in a new Application. Items that are ignored whole are there if and only if the live list has them.
func combineLists(path string, live, desired marked) any {
	if reflect.DeepEqual(live.visible(), desired.visible()) {
		return live.value
	}
	liveItems, desiredItems := live.items(), desired.items()
	counterparts, paired := pairItems(liveItems, desiredItems)
	merged := []any{}
	for i, item := range desiredItems {
		if j, found := counterparts[i]; found {
			merged = append(merged, combine(path+"/*", liveItems[j], item))
		} else if !item.marks.isWhole() {
			merged = append(merged, item.value)
		}
	}
	for j, item := range liveItems {
		if !paired[j] && item.marks.isWhole() {
			merged = slices.Insert(merged, min(j, len(merged)), item.value)
		}
	}
	if desired.value == nil {
		return unlessEmpty(merged)
	}
	return merged
}

// identities are the fields by which an item is known again after others of its fields have changed, best first. The
// first field of each must be set.
var identities = [][]string{
	{"kind", "group", "namespace", "name"}, {"name", "kind"}, {"ref"}, {"repoURL", "chart", "path"}, {"repoURL", "chart"}, {"target"},
}

// pairItems returns the index of the live counterpart of each desired item that has one, and the live indexes so taken.
func pairItems(live, desired []marked) (counterparts map[int]int, paired map[int]bool) {
	counterparts, paired = map[int]int{}, map[int]bool{}
	liveViews, desiredViews := identifying(live), identifying(desired)
	pair := func(same func(j, i int) bool) {
		for i := range desired {
			for j := range live {
				if _, done := counterparts[i]; !done && !paired[j] && same(j, i) {
					counterparts[i], paired[j] = j, true
				}
			}
		}
	}
	pair(func(j, i int) bool { return reflect.DeepEqual(liveViews[j], desiredViews[i]) })
	for _, fields := range identities {
		pair(func(j, i int) bool { return sameIdentity(liveViews[j], desiredViews[i], fields) })
	}
	pair(func(j, i int) bool { // What has no identity is known by its order.
		return live[j].marks.isWhole() == desired[i].marks.isWhole() && anonymous(liveViews[j]) && anonymous(desiredViews[i])
	})
	return counterparts, paired
}

// identifying returns what may identify each item: not its ignored fields, unless it has no others.
func identifying(items []marked) []any {
	views := make([]any, len(items))
	for i, item := range items {
		if views[i] = item.visible(); views[i] == nil {
			views[i] = item.value
		}
	}
	return views
}

func sameIdentity(a, b any, fields []string) bool {
	first, _ := a.(map[string]any)
	second, _ := b.(map[string]any)
	return first[fields[0]] != nil && !slices.ContainsFunc(fields, func(field string) bool { return !reflect.DeepEqual(first[field], second[field]) })
}

func anonymous(item any) bool {
	entries, _ := item.(map[string]any)
	return !slices.ContainsFunc(identities, func(fields []string) bool { return entries[fields[0]] != nil })
}
