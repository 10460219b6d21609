package publish

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// keptReleases is how many are kept whether or not they are in use.
const keptReleases = 10

// storedReleases is what is known of a set's releases.
type storedReleases struct {
	history release.History
	// names has the objects of each release, also of one that cannot be read.
	names map[int][]string
}

// Releases returns those that are stored. It reads them only once, and again after a failed write.
func (p *Publisher) Releases(ctx context.Context) (release.History, error) {
	if p.releases != nil {
		return p.releases.history, nil
	}
	var list appsetstatus.ApplicationSetReleaseList
	if err := p.API.List(ctx, &list, client.InNamespace(p.set.Namespace), client.MatchingLabels{appsetstatus.LabelSetUID: string(p.set.UID)}); err != nil {
		return nil, fmt.Errorf("reading the releases: %w", err)
	}
	p.releases = &storedReleases{history: release.Read(list.Items), names: map[int][]string{}}
	for _, object := range list.Items {
		p.releases.names[object.Spec.Number] = append(p.releases.names[object.Spec.Number], object.Name)
	}
	return p.releases.history, nil
}

// AddRelease stores the next release, and returns the new history. Unless inUse is nil, it deletes the old ones that are not.
func (p *Publisher) AddRelease(ctx context.Context, next *release.Release, inUse []int) (release.History, error) {
	stored := p.releases
	p.releases = nil // Until all has gone well.
	parts, err := next.Parts()
	if err == nil {
		err = p.deleteRelease(ctx, stored, next.Number) // An earlier attempt may have left some parts.
	}
	for i := 0; i < len(parts) && err == nil; i++ {
		object := &appsetstatus.ApplicationSetRelease{ObjectMeta: p.OwnedMeta(p.releaseSuffix(next.Number, i)), Spec: parts[i]}
		stored.names[next.Number] = append(stored.names[next.Number], object.Name)
		err = p.API.Create(ctx, object)
	}
	if err != nil {
		return nil, fmt.Errorf("storing release %d: %w", next.Number, err)
	}
	stored.history = append(slices.Clip(stored.history), next)
	p.releases = stored
	p.Tell(ctx, corev1.EventTypeNormal, "Released", next.Announcement())
	if inUse == nil {
		return stored.history, nil
	}
	oldest := stored.history[max(0, len(stored.history)-keptReleases)].Number
	for number := range stored.names {
		// One that cannot be deleted is tried again with the next release.
		if number < oldest && !slices.Contains(inUse, number) && p.deleteRelease(ctx, stored, number) == nil {
			stored.history = slices.DeleteFunc(slices.Clone(stored.history), func(r *release.Release) bool { return r.Number == number })
		}
	}
	return stored.history, nil
}

// releaseSuffix has the set's UID in it, so that what an earlier set of this name has left is not in the way.
func (p *Publisher) releaseSuffix(number, part int) string {
	suffix := fmt.Sprintf("%s-%d", fingerprint.Hex(string(p.set.UID), 2), number)
	if part > 0 {
		suffix += fmt.Sprintf(".%d", part)
	}
	return suffix
}

func (p *Publisher) deleteRelease(ctx context.Context, stored *storedReleases, number int) error {
	for _, name := range stored.names[number] {
		object := &appsetstatus.ApplicationSetRelease{ObjectMeta: metav1.ObjectMeta{Namespace: p.set.Namespace, Name: name}}
		if err := p.API.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	delete(stored.names, number)
	return nil
}

// FinishRelease records that every Application has finished a release, unless that is known.
func (p *Publisher) FinishRelease(ctx context.Context, number int) error {
	if p.releases == nil {
		return nil
	}
	index := p.releases.history.Index(number)
	if index < 0 || p.releases.history[index].FinishedAt != nil {
		return nil
	}
	now := metav1.Unix(p.Clock.Now().Unix(), 0)
	stamp, _ := now.MarshalJSON() // A time always encodes.
	object := &appsetstatus.ApplicationSetRelease{ObjectMeta: p.OwnedMeta(p.releaseSuffix(number, 0))}
	err := p.API.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status":{"finishedAt":%s}}`, stamp)))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("recording that release %d is finished: %w", number, err)
	}
	p.releases.history[index].FinishedAt = &now
	p.Tell(ctx, corev1.EventTypeNormal, "ReleaseFinished", fmt.Sprintf("Every Application has finished release %d", number))
	return nil
}

// Tell makes an Event and a log line.
func (p *Publisher) Tell(ctx context.Context, eventType, reason, message string) {
	p.Events.Event(p.set, eventType, reason, message)
	log.FromContext(ctx).Info(message)
}
