// Package fingerprint stands for values by their SHA-256 sums.
package fingerprint

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Key returns a key for a map or a cache, which does not reveal a credential among the parts. They must hold no pointer.
// A key may differ between releases, and so must not be stored.
func Key(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return string(sum[:])
}

// Hex returns the first bytes of a text's sum, in hexadecimal. Its results are stored in clusters, and must never change.
func Hex(text string, bytes int) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:bytes])
}
