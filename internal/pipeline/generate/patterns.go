package generate

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

type pathPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

// matcher is a compiled pathPattern.
type matcher struct {
	// prefix starts every path that matches.
	prefix  string
	matches func(path string) bool
	exclude bool
}

// selectPaths returns, sorted, the paths that a pattern includes and none excludes. It looks only at those with a
// pattern's prefix, because a matrix may search one large tree once for each of its rows.
func selectPaths(sorted []string, matchers []matcher) []string {
	var included []string
	excluded := map[string]bool{}
	for _, m := range matchers {
		start, _ := slices.BinarySearch(sorted, m.prefix)
		for _, candidate := range sorted[start:] {
			if !strings.HasPrefix(candidate, m.prefix) {
				break
			}
			switch {
			case !m.matches(candidate):
			case m.exclude:
				excluded[candidate] = true
			default:
				included = append(included, candidate)
			}
		}
	}
	slices.Sort(included)
	return slices.DeleteFunc(slices.Compact(included), func(candidate string) bool { return excluded[candidate] })
}

func literalPrefix(pattern string) string {
	if end := strings.IndexAny(pattern, `*?[{\`); end >= 0 {
		return pattern[:end]
	}
	return pattern
}

func directoryMatcher(pattern pathPattern) matcher {
	return matcher{prefix: literalPrefix(pattern.Path), exclude: pattern.Exclude, matches: func(directory string) bool {
		matched, err := path.Match(pattern.Path, directory)
		return err == nil && matched
	}}
}

// globMatcher has * stop at a slash, and ** stand for any number of directories.
func globMatcher(pattern pathPattern) (matcher, error) {
	glob := path.Clean("/" + pattern.Path)[1:]
	if !doublestar.ValidatePattern(glob) {
		return matcher{}, errors.New("is malformed")
	}
	// The slash before ** is optional.
	prefix := strings.TrimSuffix(literalPrefix(glob), "/")
	return matcher{prefix: prefix, exclude: pattern.Exclude, matches: func(file string) bool {
		return doublestar.MatchUnvalidated(glob, file)
	}}, nil
}

// artifactMatcher is for the files of the oci generator, which has globs whatever Git has, and . for every file.
func artifactMatcher(pattern pathPattern) (matcher, error) {
	if path.Clean(pattern.Path) == "." {
		pattern.Path = "**"
	}
	return globMatcher(pattern)
}

// pathspecMatcher follows gitglossary(7): a pattern names a file or a directory with all below it, or else is matched
// against whole paths, with wildcards that cross slashes.
func pathspecMatcher(pattern pathPattern) (matcher, error) {
	if glob, ok := strings.CutPrefix(pattern.Path, ":(glob)"); ok {
		return globMatcher(pathPattern{Path: glob, Exclude: pattern.Exclude})
	}
	spec := path.Clean(pattern.Path)
	switch {
	case pattern.Path == "":
		return matcher{}, errors.New("is empty")
	case pattern.Path[0] == ':':
		return matcher{}, errors.New("uses pathspec magic, of which only :(glob) is supported")
	case spec[0] == '/' || spec == ".." || strings.HasPrefix(spec, "../"):
		return matcher{}, errors.New("is outside the repository")
	case spec == ".":
		spec = "*"
	case strings.HasSuffix(pattern.Path, "/"):
		spec += "/"
	}
	directory := strings.TrimSuffix(spec, "/") + "/"
	wildcards := compileWildcards(spec)
	return matcher{prefix: literalPrefix(spec), exclude: pattern.Exclude, matches: func(file string) bool {
		return file == spec || strings.HasPrefix(file, directory) || (wildcards != nil && wildcards.MatchString(file))
	}}, nil
}

// wildcardToken is an escaped character, a bracket expression or any other character.
var wildcardToken = regexp.MustCompile(`(?s)\\.|\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^\]])*\]|.`)

// compileWildcards returns nil for a pattern without wildcards, and for a malformed one, which Git matches only literally.
func compileWildcards(pattern string) *regexp.Regexp {
	if !strings.ContainsAny(pattern, `*?[\`) {
		return nil
	}
	source := wildcardToken.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token == "*":
			return ".*"
		case token == "?":
			return "."
		case strings.HasPrefix(token, "[!"):
			return "[^" + token[2:]
		case token[0] == '[':
			return token
		}
		return regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
	})
	compiled, err := regexp.Compile(`(?s)^` + source + `$`)
	if err != nil {
		return nil
	}
	return compiled
}
