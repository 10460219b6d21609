package appsetstatus

import (
	"fmt"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
)

const (
	maxMessageBytes = 1024
	maxVerdictBytes = 4096
	maxNameBytes    = 512
	maxOwnerBytes   = 63
	maxWarnings     = 10
	ellipsis        = " … "
)

// tidy returns text on one line, as valid UTF-8, within limit bytes. The API server would respell invalid bytes, and
// the status would then never equal the stored one.
func tidy(text string, limit int) string {
	if len(text) > limit {
		// The middle goes: a wrapped error starts with the place and ends with the cause.
		half := (limit - len(ellipsis)) / 2
		text = text[:half] + ellipsis + text[len(text)-half:]
	}
	if strings.Contains(text, "\n") {
		text = strings.Join(strings.Fields(text), " ")
	}
	return strings.ToValidUTF8(text, "")
}

// clipName bounds a name or an origin and keeps it distinct from others.
func clipName(name string) string {
	if len(name) <= maxNameBytes {
		return strings.ToValidUTF8(name, "\uFFFD")
	}
	return strings.ToValidUTF8(name[:maxNameBytes-32], "") + "…" + fingerprint.Hex(name, 8)
}

func tidyWarnings(warnings []string) []string {
	if len(warnings) == 0 {
		return nil
	}
	tidied := make([]string, len(warnings))
	for i, warning := range warnings {
		tidied[i] = tidy(warning, maxMessageBytes)
	}
	slices.Sort(tidied)
	tidied = slices.Compact(tidied)
	if len(tidied) > maxWarnings {
		tidied = append(tidied[:maxWarnings-1], fmt.Sprintf("and %d more", len(tidied)-maxWarnings+1))
	}
	return tidied
}
