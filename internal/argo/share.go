package argo

import (
	"bytes"
	"hash/maphash"
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The Applications of one template are much alike, and each is kept twice: as it is wanted and as it is live. Since
// nothing changes them in place, they can share what is equal.

// maxSharedBytes bounds a value that the tables below may keep alive.
const maxSharedBytes = 1 << 10

var (
	shareSeed    = maphash.MakeSeed()
	recentTexts  recent[string]
	recentMaps   recent[map[string]string]
	recentLists  recent[[]string]
	recentOwners recent[[]metav1.OwnerReference]
)

// recent has the last value for each of a few thousand hashes. It is safe for concurrent use.
type recent[T any] [1 << 13]atomic.Pointer[T]

func (r *recent[T]) share(value T, hash uint64, equal func(a, b T) bool) T {
	slot := &r[hash%uint64(len(r))]
	if known := slot.Load(); known != nil && equal(*known, value) {
		return *known
	}
	slot.Store(new(value))
	return value
}

// ShareMemory replaces the Application's parts by equal ones of its other versions, which may be nil, or else of other
// Applications. Nobody else may have the Application yet.
func (a *Application) ShareMemory(versions ...*Application) {
	a.APIVersion = shareText(a.APIVersion)
	a.Kind = shareText(a.Kind)
	a.Namespace = shareText(a.Namespace)
	a.Labels = shareMap(a.Labels)
	a.Annotations = shareMap(a.Annotations)
	if len(a.Finalizers) == 1 {
		a.Finalizers = recentLists.share(slices.Clip(a.Finalizers), maphash.String(shareSeed, a.Finalizers[0]), slices.Equal)
	}
	if len(a.OwnerReferences) == 1 {
		a.OwnerReferences = recentOwners.share(slices.Clip(a.OwnerReferences), maphash.Comparable(shareSeed, a.OwnerReferences[0].UID), sameOwners)
	}
	for _, other := range versions {
		if other == nil || other.Name != a.Name {
			continue
		}
		a.Name = other.Name
		if bytes.Equal(a.Spec, other.Spec) {
			a.Spec = other.Spec
		}
		if len(a.Labels) > 0 && maps.Equal(a.Labels, other.Labels) {
			a.Labels = other.Labels
		}
		if len(a.Annotations) > 0 && maps.Equal(a.Annotations, other.Annotations) {
			a.Annotations = other.Annotations
		}
	}
}

// Shared returns an equal placement that shares its memory with others.
func (p Placement) Shared() Placement {
	d := p.Destination
	return Placement{shareText(p.Project), Destination{shareText(d.Server), shareText(d.Name), shareText(d.Namespace)}}
}

func sameOwners(a, b []metav1.OwnerReference) bool { return reflect.DeepEqual(a, b) }

func shareText(text string) string {
	if text == "" || len(text) > maxSharedBytes {
		return text
	}
	return recentTexts.share(text, maphash.String(shareSeed, text), func(a, b string) bool { return a == b })
}

func shareMap(entries map[string]string) map[string]string {
	var hash uint64
	size := 0
	for key, value := range entries {
		hash += maphash.Comparable(shareSeed, [...]string{key, value})
		size += len(key) + len(value)
	}
	if size == 0 || size > maxSharedBytes {
		return entries
	}
	return recentMaps.share(entries, hash, maps.Equal)
}
