package shape

import (
	"maps"
	"slices"
	"strings"
)

// position is a shape at a path.
type position struct {
	shape *shape
	path  string
}

// homeOf returns the map with such a field that takes the fewest steps to reach, first outward and then inward.
func (c *checker) homeOf(key string) (path string, found bool) {
	const maxSteps = 8
	var level []position
	for step := 1; step <= maxSteps; step++ {
		if step <= len(c.around) {
			level = append(level, c.around[len(c.around)-step])
		}
		var next []position
		for _, at := range level {
			if at.shape.fields[key] != nil && at.path != "" {
				return strings.TrimPrefix(at.path, "."), true
			}
			next = append(next, at.children()...)
		}
		level = next
	}
	return "", false
}

// children leaves out the list of generators, where nearly every name has some use.
func (p position) children() (children []position) {
	for _, name := range slices.Sorted(maps.Keys(p.shape.fields)) {
		child := position{p.shape.fields[name], p.path + "." + name}
		if child.shape.kind == kindList {
			child = position{child.shape.item, child.path + "[]"}
		}
		if name != "generators" {
			children = append(children, child)
		}
	}
	return children
}
