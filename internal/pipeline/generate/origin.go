package generate

import (
	"iter"
	"path"
	"regexp"
	"strings"
)

// Covers reports whether the row with the given origin came from the generator, or the part of one, that is scope.
func Covers(scope, origin string) bool {
	rest, ok := strings.CutPrefix(origin, scope)
	return ok && (rest == "" || strings.ContainsRune(".[ ", rune(rest[0])))
}

var (
	// quotedKey matches a key that could pass for a part of an origin.
	quotedKey        = regexp.MustCompile(`\["(\\.|[^"\\])*"\]`)
	pullRequestInRow = regexp.MustCompile(`(^generators\[\d+\]\.|\] \+ )((matrix|merge)\.)*pullRequest\[`)
	fileInRow        = regexp.MustCompile(`\.(?:files|directories)\[([^\]]*)\]`)
)

// FromPullRequest reports whether the row with the given origin exists for as long as a pull request is open.
func FromPullRequest(origin string) bool {
	return strings.Contains(origin, string(KindPullRequest)) && pullRequestInRow.MatchString(quotedKey.ReplaceAllString(origin, "[]"))
}

// FileName returns the last element of the path in an origin, or nothing.
func FileName(origin string) string {
	if match := fileInRow.FindStringSubmatch(origin); match != nil {
		return path.Base(strings.Trim(match[1], `"`))
	}
	return ""
}

// ScopesOf yields an origin and each shorter one that covers it.
func ScopesOf(origin string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(origin); end > 0; end-- {
			if Covers(origin[:end], origin) && !yield(origin[:end]) {
				return
			}
		}
	}
}
