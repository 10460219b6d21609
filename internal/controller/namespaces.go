package controller

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// namespaces are those whose sets the controller serves.
type namespaces struct {
	home   string
	others []func(string) bool
}

func parseNamespaces(home string, patterns []string) (namespaces, error) {
	parsed := namespaces{home: home}
	for _, pattern := range patterns {
		if pattern = strings.TrimSpace(pattern); pattern == "" || pattern == home {
			continue
		}
		matches, err := argo.ParseNamespacePattern(pattern)
		if err != nil {
			return parsed, fmt.Errorf("%s: %w", pattern, err)
		}
		parsed.others = append(parsed.others, matches)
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
