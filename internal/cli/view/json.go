package view

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// JSON returns an indented document that is safe on a terminal too.
func JSON(value any) (string, error) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	// The encoder escapes only what JSON forbids, which leaves DEL, the C1 controls and the bidirectional ones.
	unescaped := func(r rune) bool { return r >= unicode.MaxASCII && unsafeRune(r) }
	if !strings.ContainsFunc(encoded.String(), unescaped) {
		return encoded.String(), nil
	}
	var safe strings.Builder
	for _, r := range encoded.String() {
		if unescaped(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String(), nil
}
