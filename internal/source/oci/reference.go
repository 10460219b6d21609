package oci

import (
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const scheme = "oci://"

// The grammars of the OCI distribution specification.
var (
	pathPattern   = regexp.MustCompile(`^[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*$`)
	tagPattern    = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// Address returns the host and path of a repository's URL, in the spelling by which two of them are compared.
func Address(url string) string {
	return strings.TrimRight(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(url)), scheme), "/")
}

// Follows reports whether pushing a tag can change what a revision names.
func Follows(revision, tag string) bool {
	if tagOf(revision) == tag {
		return true
	}
	versions, isRange := parseRange(revision)
	return isRange && newestTag(versions, []string{tag}) != ""
}

// tagOf spells a version as Helm pushes it, since a tag cannot hold a plus.
func tagOf(revision string) string { return strings.ReplaceAll(revision, "+", "_") }

// parseRange takes a plain version for the name of a tag, never for a range.
func parseRange(revision string) (_ *semver.Constraints, isRange bool) {
	if _, err := semver.NewVersion(revision); err == nil {
		return nil, false
	}
	versions, err := semver.NewConstraint(revision)
	return versions, err == nil
}

// newestTag is empty if no tag is in the range. Of two spellings of one version, the first in lexical order wins.
func newestTag(versions *semver.Constraints, tags []string) (found string) {
	var newest *semver.Version
	for _, tag := range tags {
		version, err := semver.NewVersion(strings.ReplaceAll(tag, "_", "+"))
		if err != nil || !versions.Check(version) {
			continue
		}
		winsTie := newest != nil && version.Equal(newest) && tag < found
		if newest == nil || version.GreaterThan(newest) || winsTie {
			newest = version
			found = tag
		}
	}
	return found
}
