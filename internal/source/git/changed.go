package git

import (
	"crypto/sha1" //nolint:gosec // Git names its objects so.
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
)

// Changed returns the sorted paths of the files that differ between a commit and a working tree, both of this package.
// It needs no content of the commit. A file that cannot be read counts as changed.
func Changed(commit, working Tree) []string {
	before, after := commit.(*checkout).contents, working.(*checkout).contents
	paths := slices.Concat(commit.Files(), working.Files())
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		old, was := before[path]
		now, is := after[path]
		if old.err != nil || now.err != nil {
			return old.err == now.err //nolint:errorlint // Both are this package's own values.
		}
		return was && is && holdsBlob(now.source.place, old.source.blob)
	})
}

func holdsBlob(file, blob string) bool {
	content, err := os.ReadFile(file)
	hash := sha1.New() //nolint:gosec // Git names its objects so.
	if len(blob) == 2*sha256.Size {
		hash = sha256.New()
	}
	_, _ = fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == blob
}
