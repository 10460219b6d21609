// Package redact makes text from other systems fit for status, Events and logs: free of credentials, and the same for
// the same failure.
package redact

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "***"

var (
	// These are patterns rather than net/url because malformed URLs are the ones that end up in errors.
	urlInText      = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://[^\s"<>]+`)
	hostAndPort    = regexp.MustCompile(`^(\[[^\]]*\]|[^:]*)(:\d*)?$`)
	scpPassword    = regexp.MustCompile(`^[^/@:]*:[^/]*@([^/@:]+:)`)
	secretQueryKey = regexp.MustCompile(`(?i)([?&#;][^=&?#]*(?:token|secret|passw|pwd|key|sig|auth|credential|code|jwt)[^=&?#]*=)[^&#]+`)
)

// URL drops the user and password, and masks the values of query parameters that are named like secrets.
func URL(raw string) string {
	if scheme, rest, ok := strings.Cut(raw, "://"); ok {
		raw = scheme + "://" + withoutUser(rest)
	} else {
		raw = scpPassword.ReplaceAllString(raw, "$1")
	}
	return secretQueryKey.ReplaceAllString(raw, "${1}"+Mask)
}

func withoutUser(rest string) string {
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
	}
	if !strings.Contains(authority, "@") && hostAndPort.MatchString(authority) {
		return rest
	}
	// The last "@" of all, since a password with an unescaped slash ends the authority early.
	return rest[strings.LastIndex(rest, "@")+1:]
}

// Text applies URL to every URL in text, and masks the secrets, also where they are base64-encoded or URL-escaped. Pass
// "user:password" too, to cover a Basic authorization header.
func Text(text string, secrets ...string) string {
	if strings.Contains(text, "://") {
		text = urlInText.ReplaceAllStringFunc(text, URL)
	}
	if len(secrets) == 0 {
		return text
	}
	var spellings []string
	for _, secret := range secrets {
		spellings = append(append(spellings, spellingsOf(secret)...), spellingsOf(strings.TrimSpace(secret))...)
	}
	// Longest first, or a secret inside another would leave the rest of that one.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, Mask)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func spellingsOf(secret string) []string {
	if strings.Trim(secret, ": \t\r\n") == "" {
		return nil
	}
	spellings := []string{secret, url.QueryEscape(secret), url.PathEscape(secret)}
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding} {
		spellings = append(spellings, encoding.EncodeToString([]byte(secret)))
	}
	return spellings
}
