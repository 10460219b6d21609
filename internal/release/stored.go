package release

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const (
	// partBytes leaves an object under 1 MiB once it is in base64.
	partBytes = 640 << 10
	// maxBytes bounds a release as it is read, at the default limit of a set's specs.
	maxBytes = 512 << 20
)

// Parts returns the specs of the objects that store the release.
func (r *Release) Parts() (parts []appsetstatus.ReleaseSpec, _ error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	encoder := json.NewEncoder(packer)
	encoder.SetEscapeHTML(false) // A spec must come back byte for byte.
	if err := cmp.Or(encoder.Encode(r), packer.Close()); err != nil {
		return nil, err
	}
	contents := slices.Collect(slices.Chunk(packed.Bytes(), partBytes))
	for i, content := range contents {
		parts = append(parts, appsetstatus.ReleaseSpec{Release: r.Summary(), Part: i, Parts: len(contents), Content: content})
	}
	return parts, nil
}

// Read leaves out a release that lacks a part or is damaged, which is then as good as lost.
func Read(objects []appsetstatus.ApplicationSetRelease) (history History) {
	objects = slices.SortedFunc(slices.Values(objects), func(a, b appsetstatus.ApplicationSetRelease) int {
		return cmp.Or(cmp.Compare(a.Spec.Number, b.Spec.Number), cmp.Compare(a.Spec.Part, b.Spec.Part))
	})
	for len(objects) > 0 {
		first := objects[0]
		var parts []io.Reader
		for ; len(objects) > 0 && objects[0].Spec.Number == first.Spec.Number; objects = objects[1:] {
			parts = append(parts, bytes.NewReader(objects[0].Spec.Content))
		}
		if r := unpack(io.MultiReader(parts...)); r != nil && r.Number == first.Spec.Number && len(parts) == first.Spec.Parts {
			r.FinishedAt = first.Status.FinishedAt
			r.shareWith(history.Newest())
			history = append(history, r)
		}
	}
	return history
}

func unpack(packed io.Reader) *Release {
	r := &Release{}
	unpacked, err := gzip.NewReader(packed)
	if err != nil || json.NewDecoder(io.LimitReader(unpacked, maxBytes)).Decode(r) != nil {
		return nil
	}
	for _, version := range r.Versions {
		if version == nil {
			return nil
		}
	}
	return r
}

// shareWith gives a version one address in all releases, as it had when they were made.
func (r *Release) shareWith(before *Release) {
	for name, version := range r.Versions {
		switch earlier := before.Versions[name]; {
		case earlier == nil:
		case earlier.Number == version.Number && earlier.Digest == version.Digest:
			r.Versions[name] = earlier
		case bytes.Equal(earlier.Spec, version.Spec):
			version.Spec = earlier.Spec
		}
	}
}
