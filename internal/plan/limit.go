package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/intpercent"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

const (
	// autoMinimum is the fewest deletions that auto holds for their share of the set.
	autoMinimum = 3
	// autoWindow is how long a deletion counts together with later ones.
	autoWindow = 10 * time.Minute
)

// Limit is the most Applications that may be deleted together without a confirmation. The zero Limit is auto.
type Limit struct {
	text string
	most intpercent.Value
}

// ParseLimit reads a count such as 5, a percentage such as 10%, "off", or "auto" or "". With an error it allows nothing.
func ParseLimit(text string) (Limit, error) {
	switch text {
	case "", "auto":
		return Limit{}, nil
	case "off":
		return Limit{text: text}, nil
	}
	most, ok := intpercent.Parse(text)
	if !ok || most.OverWhole() {
		return Limit{text: "0"}, fmt.Errorf("%q is not auto, off, a count or a percentage such as 10%%", text)
	}
	return Limit{text: text, most: most}, nil
}

func (l Limit) auto() bool { return l.text == "" }

func (l Limit) exceeded(deletions, among int) bool {
	if l.auto() {
		return deletions >= autoMinimum && 2*deletions > among
	}
	return l.text != "off" && deletions > l.most.Of(among)
}

// counts reports whether the limit is about the row of an origin. Previews come and go by themselves under auto.
func (l Limit) counts(origin string) bool { return !l.auto() || !generate.FromPullRequest(origin) }

// applyLimit puts a hold on a list that is too long, and says by how much.
func (d *draft) applyLimit(doomed []*Step) (reason string) {
	limit, remaining := d.Guard.Limit, 0
	// A row that failed before it had a name says nothing about the Application that it made before.
	failedOrigins := map[string]bool{}
	for i := range d.Wanted {
		step := &d.Wanted[i]
		if step.Name == "" {
			failedOrigins[step.Origin] = true
		}
		if limit.counts(step.Origin) {
			remaining++
		}
	}
	gone := slices.DeleteFunc(slices.Clone(doomed), func(step *Step) bool {
		return failedOrigins[step.Origin] || step.Deletion.Confirmed || !limit.counts(step.Origin)
	})
	if len(gone) == 0 {
		return ""
	}
	among := slices.MinFunc(gone, func(a, b *Step) int { return a.Deletion.Among - b.Deletion.Among }).Deletion.Among
	earlier := 0
	for _, deleted := range d.lastDeletions {
		if limit.auto() && isRecent(deleted, d.Now) {
			earlier += deleted.Count
			among = max(among, deleted.Among)
		}
	}
	switch count := len(gone) + earlier; {
	case limit.auto() && remaining == 0:
		reason = "the set would be left with no Application"
	case !limit.exceeded(count, among):
		return ""
	case earlier > 0:
		reason = fmt.Sprintf("with the %d just deleted, that would be %d of %d Applications, which is more than half", earlier, count, max(among, count))
	case limit.auto():
		reason = fmt.Sprintf("that would be %d of %d Applications, which is more than half", count, max(among, count))
	default:
		reason = fmt.Sprintf("deleting %d of %d Applications exceeds max-deletions of %s", count, max(among, count), limit.text)
	}
	for _, step := range gone {
		step.addHold(appsetstatus.HoldOverLimit)
	}
	return reason
}

func isRecent(deleted appsetstatus.DeletionCount, now time.Time) bool {
	return now.Before(deleted.Minute.Add(time.Minute + autoWindow))
}

// recallDeletions adds to the last status the deletions that it lacks, as after a crash between the two.
func (d *draft) recallDeletions() {
	d.lastDeletions = d.Previous.LastDeletions
	gone := map[string]*appsetstatus.Entry{}
	for name, entry := range d.Previous.Entries {
		if live := d.Live[name]; (live == nil || live.DeletionTimestamp != nil) && !d.Previous.HandedOver[name] {
			gone[name] = entry
		}
	}
	for i := 0; i < len(d.Wanted) && len(gone) > 0; i++ {
		delete(gone, d.Wanted[i].Name)
	}
	for _, entry := range gone {
		deletion := cmp.Or(entry.Deletion, &appsetstatus.Deletion{Among: len(d.Previous.Entries)})
		existed := entry.Deletion != nil || appsetstatus.FindCondition(entry.Conditions, appsetstatus.ResourcesApplied).State().IsTrue()
		if existed && !entry.Retained() && deletion.Hold == "" && !deletion.Confirmed {
			d.lastDeletions = d.Guard.Limit.count(d.lastDeletions, entry.Origin, *deletion, d.Now)
		}
	}
}

// LastDeletions returns what the status is to count once some of the plan's deletions have been made. A confirmation
// starts the count again.
func (p *Plan) LastDeletions(made []*Step, limit Limit, now time.Time) []appsetstatus.DeletionCount {
	counts := p.lastDeletions
	if slices.ContainsFunc(made, func(step *Step) bool { return step.Deletion.Confirmed }) {
		counts = nil
	}
	for _, step := range made {
		if !step.Deletion.Confirmed {
			counts = limit.count(counts, step.Origin, *step.Deletion, now)
		}
	}
	return counts
}

// count returns the counts with one more deletion. Old counts go only now, so that time alone causes no write.
func (l Limit) count(counts []appsetstatus.DeletionCount, origin string, deletion appsetstatus.Deletion, now time.Time) []appsetstatus.DeletionCount {
	if !l.auto() || !l.counts(origin) {
		return counts
	}
	counts = slices.DeleteFunc(slices.Clone(counts), func(deleted appsetstatus.DeletionCount) bool { return !isRecent(deleted, now) })
	minute := metav1.Unix(now.Truncate(time.Minute).Unix(), 0)
	if len(counts) == 0 || counts[len(counts)-1].Minute.Before(&minute) {
		counts = append(counts, appsetstatus.DeletionCount{Minute: minute})
	}
	last := &counts[len(counts)-1]
	last.Count++
	last.Among = max(last.Among, deletion.Among)
	return counts
}
