package controller

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// namespaces are those whose sets the controller serves.
type namespaces struct {
	home   string
	others []func(string) bool
}

func parseNamespaces(home string, patterns []string) (namespaces, error) {
	parsed := namespaces{home: home}
	for _, pattern := range patterns {
		switch pattern = strings.TrimSpace(pattern); {
		case pattern == "" || pattern == home:
		case len(pattern) > 2 && strings.HasPrefix(pattern, "/") && strings.HasSuffix(pattern, "/"):
			expression, err := regexp.Compile(pattern[1 : len(pattern)-1])
			if err != nil {
				return parsed, fmt.Errorf("%s: %w", pattern, err)
			}
			parsed.others = append(parsed.others, expression.MatchString)
		default:
			matcher, err := glob.Compile(pattern)
			if err != nil {
				return parsed, fmt.Errorf("%s: %w", pattern, err)
			}
			parsed.others = append(parsed.others, matcher.Match)
		}
	}
	return parsed, nil
}

func (n namespaces) beyondHome() bool { return len(n.others) > 0 }

func (n namespaces) has(namespace string) bool {
	return namespace == n.home || slices.ContainsFunc(n.others, func(matches func(string) bool) bool { return matches(namespace) })
}

// watched is the narrowest scope that covers them all.
func (n namespaces) watched() string {
	if n.beyondHome() {
		return metav1.NamespaceAll
	}
	return n.home
}
