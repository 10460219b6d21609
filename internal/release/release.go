// Package release makes the numbered, unchanging snapshots of a set that its groups are given. It does no I/O.
package release

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// MaxHeadsShown keeps a status small.
const MaxHeadsShown = 10

// Release is a set's Applications at one moment.
type Release struct {
	Number    int         `json:"number"`
	CreatedAt metav1.Time `json:"createdAt"`
	// Heads has first those that had moved since the release before.
	Heads []appsetstatus.Head `json:"heads,omitempty"`
	// Logs has the last commits of each head that an approval lets out, by its revision.
	Logs map[string][]git.LogEntry `json:"logs,omitempty"`
	// Versions are by the name of the Application. One that has not changed is shared with the release before.
	Versions map[string]*Version `json:"versions"`
	// Stale names the Applications that failed, and so kept their last version. None of them counts as finished.
	Stale map[string]bool `json:"stale,omitempty"`
	// FinishedAt is when every Application had finished it. It is the only field that changes.
	FinishedAt *metav1.Time `json:"-"`
}

// Version is what one Application is to be, for as many releases as leave it alone.
type Version struct {
	// Number is that of the first of those.
	Number int    `json:"number"`
	Digest string `json:"digest"`
	Content
}

// Content is a spec, with a pin for each reference in it that moves.
type Content struct {
	Spec json.RawMessage `json:"spec"`
	Pins argo.Pins       `json:"pins,omitempty"`
	// Paths has, for each pin, a digest of what manifest-generate-paths names there. It is empty where that is not known.
	Paths []string `json:"paths,omitempty"`
}

// ID is the value of [appsetstatus.AnnotationRelease].
func (v *Version) ID() string { return strconv.Itoa(v.Number) + "-" + v.Digest }

// NumberOf returns the number in an ID, or 0.
func NumberOf(id string) int {
	text, _, _ := strings.Cut(id, "-")
	number, _ := strconv.ParseInt(text, 10, 32)
	return int(number)
}

// ApprovalID is what a grant names to let the version out to an Application.
func (v *Version) ApprovalID(application string) string {
	return fingerprint.Hex(application+" "+v.ID(), 8)
}

// Fresh returns nil for an Application that the release lacks, or that failed when it was made.
func (r *Release) Fresh(application string) *Version {
	if r.Stale[application] {
		return nil
	}
	return r.Versions[application]
}

// Deploys reports whether the release was the first to have some source at a revision that its spec spells out, or pins.
func (r *Release) Deploys(revision string) bool {
	for _, v := range r.Versions {
		spells := func(source argo.Source) bool {
			return !source.Moves() && source.TargetRevision == revision || v.Pins.Of(source.Reference) == revision
		}
		if v.Number == r.Number && slices.ContainsFunc(argo.SourcesOf(v.Spec).List, spells) {
			return true
		}
	}
	return false
}

// Summary is the release as a status shows it.
func (r *Release) Summary() appsetstatus.Release {
	return appsetstatus.Release{Number: r.Number, CreatedAt: r.CreatedAt, Heads: FirstHeads(r.Heads)}
}

// FirstHeads returns as many as a status shows.
func FirstHeads(heads []appsetstatus.Head) []appsetstatus.Head {
	return heads[:min(len(heads), MaxHeadsShown)]
}

// History has releases, oldest first.
type History []*Release

// Newest returns an empty release if there is none.
func (h History) Newest() *Release {
	if len(h) == 0 {
		return &Release{}
	}
	return h[len(h)-1]
}

// Index returns -1 for a release that is not kept.
func (h History) Index(number int) int {
	return slices.IndexFunc(h, func(r *Release) bool { return r.Number == number })
}

// Version returns an Application's version with a number, or nil if no release that is kept has it.
func (h History) Version(application string, number int) *Version {
	for _, r := range h {
		if v := r.Versions[application]; v != nil && v.Number == number {
			return v
		}
	}
	return nil
}

// Draft is what a set asks for now.
type Draft struct {
	Contents map[string]Content
	// Failed names the Applications that are wanted, or may be, and have no content.
	Failed []string
	Heads  []appsetstatus.Head
	Logs   map[string][]git.LogEntry
	// Given is the highest number that is known to have been used, as by a live Application.
	Given int
}

// Next returns nil if the newest release has all that the draft does.
func (h History) Next(draft Draft, now time.Time) *Release {
	last := h.Newest()
	next := &Release{Number: max(last.Number, draft.Given) + 1, CreatedAt: metav1.Unix(now.Unix(), 0), Versions: make(map[string]*Version, len(draft.Contents))}
	if draft.Given > last.Number {
		last = &Release{} // Later releases are lost, so no version is known to be the latest.
	}
	differs := false
	for name, content := range draft.Contents {
		next.Versions[name] = content.after(last.Versions[name], next.Number)
		differs = differs || next.Versions[name] != last.Fresh(name)
	}
	if !differs {
		return nil
	}
	next.Stale = map[string]bool{}
	for _, name := range draft.Failed {
		if version := last.Versions[name]; version != nil {
			next.Versions[name], next.Stale[name] = version, true
		}
	}
	next.Heads, next.Logs = movedFirst(draft.Heads, last.Heads), draft.Logs
	return next
}

// after returns the last version if the content changes nothing of it.
func (c Content) after(last *Version, number int) *Version {
	if last != nil && bytes.Equal(last.Spec, c.Spec) && len(last.Pins) == len(c.Pins) {
		c.Spec, c.Pins = last.Spec, slices.Clone(c.Pins)
		for i := range min(len(c.Paths), len(last.Paths)) {
			if c.Paths[i] != "" && c.Paths[i] == last.Paths[i] {
				c.Pins[i] = last.Pins[i]
			}
		}
		if slices.Equal(c.Pins, last.Pins) {
			return last
		}
	}
	parts := []string{string(c.Spec)}
	for _, pin := range c.Pins {
		parts = append(parts, pin.Revision)
	}
	return &Version{Number: number, Digest: fingerprint.Hex(strings.Join(parts, " "), 6), Content: c}
}

func movedFirst(heads, before []appsetstatus.Head) []appsetstatus.Head {
	stayed := map[[3]string]int{}
	key := func(h appsetstatus.Head) [3]string { return [3]string{h.URL, h.Chart, h.Revision} }
	for _, head := range before {
		stayed[key(head)] = 1
	}
	return slices.SortedStableFunc(slices.Values(heads), func(a, b appsetstatus.Head) int { return cmp.Compare(stayed[key(a)], stayed[key(b)]) })
}

// Before returns the newest release that all had finished before the one with a number, or nil.
func (h History) Before(number int) *Release {
	for _, r := range slices.Backward(h) {
		if r.Number < number && r.FinishedAt != nil {
			return r
		}
	}
	return nil
}

// Announcement says that the release was made.
func (r *Release) Announcement() string {
	if len(r.Heads) == 0 {
		return fmt.Sprint("Made release ", r.Number)
	}
	return fmt.Sprintf("Made release %d: %s", r.Number, r.Heads[0])
}
