// Package dnsname turns any text into one that can be part of a name, as generators and templates do in Argo CD.
package dnsname

import (
	"regexp"
	"strings"

	"github.com/gosimple/slug"
)

const maxNameLength = 253

var dashes = regexp.MustCompile(`[-_]+`)

// Normalize makes a text fit for a DNS name: lower case, dashes for all other characters, at most 253 long.
func Normalize(text string) string {
	name := strings.Map(func(r rune) rune {
		if r == '.' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.Trim(name[:min(len(name), maxNameLength)], "-.")
}

// Slugify transliterates a text into lower-case words joined by dashes, and cuts it to maxLen if that is positive: after
// a whole word if wordBoundary is set and the first word fits.
func Slugify(text string, maxLen int, wordBoundary bool) string {
	if maxLen > 0 && !wordBoundary {
		// Argo CD cuts before it joins runs of dashes, so the result may be shorter than it could be.
		text = text[:min(len(text), maxLen)]
	}
	// The library's settings are process-wide, so they stay at their defaults.
	words := strings.Trim(dashes.ReplaceAllString(slug.Make(text), "-"), "-")
	if maxLen <= 0 || len(words) <= maxLen {
		return words
	}
	if end := strings.LastIndexByte(words[:maxLen+1], '-'); wordBoundary && end >= 0 {
		return words[:end]
	}
	return strings.TrimRight(words[:maxLen], "-")
}
