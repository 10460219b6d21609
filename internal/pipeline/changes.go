package pipeline

import (
	"reflect"
	"slices"
)

// ChangesSince returns the items that are new or differ. It reports false if those are not all that has changed, because
// a name is gone, or the rows that fail to generate or render are not the same.
func (d *Desired) ChangesSince(before *Desired) (changed []*Item, complete bool) {
	if d == before {
		return nil, true
	}
	if !slices.EqualFunc(d.unrendered(), before.unrendered(), func(a, b *Item) bool { return reflect.DeepEqual(a, b) }) {
		return nil, false
	}
	added := 0
	for i, item := range d.Items {
		if inPlace := i < len(before.Items) && before.Items[i] == item; inPlace || item.Rendered == nil {
			continue
		}
		earlier := before.Item(item.Name)
		if earlier == nil {
			added++
		}
		if earlier != item {
			changed = append(changed, item)
		}
	}
	return changed, len(d.Items)-added == len(before.Items)
}

func (d *Desired) unrendered() (items []*Item) {
	for _, item := range d.Items {
		if item.Rendered == nil {
			items = append(items, item)
		}
	}
	return items
}
