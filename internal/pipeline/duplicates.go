package pipeline

import (
	"fmt"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

const maxOriginsNamed = 5

// foldDuplicates leaves one item for each name, and returns their indexes. No copy is applied, since nothing says which
// was meant. It changes none of the items that it is given.
func foldDuplicates(items []*Item) (folded []*Item, byName map[string]int) {
	byName = make(map[string]int, len(items))
	origins := map[int][]string{}
	folded = make([]*Item, 0, len(items))
	for _, item := range items {
		at, seen := byName[item.Name]
		if !seen {
			if item.Name != "" {
				byName[item.Name] = len(folded)
			}
			folded = append(folded, item)
			continue
		}
		if origins[at] == nil {
			origins[at] = []string{folded[at].Origin}
		}
		origins[at] = append(origins[at], item.Origin)
		// The earliest failure is the one to show, and it keeps the set marked as incomplete.
		if item.Rendered == nil && folded[at].Rendered != nil {
			folded[at] = item
		}
	}
	for at, all := range origins {
		item := new(*folded[at])
		folded[at] = item
		message := fmt.Sprintf("metadata.name: %d rows render %q: %s", len(all), item.Name, strings.Join(all[:min(len(all), maxOriginsNamed)], ", "))
		if len(all) > maxOriginsNamed {
			message += ", …"
		}
		if item.Rendered == nil {
			item.Wave = nil // Each row may have another.
			item.Warnings = []string{message}
			item.PlacedWarnings = []fieldpath.Warning{{Message: message, Place: namePlace}}
		} else {
			item.Record(appsetstatus.ResourcesApplied, appsetstatus.Failed(appsetstatus.ReasonDuplicateName, message))
			item.FailurePlace = namePlace
		}
	}
	return folded, byName
}
