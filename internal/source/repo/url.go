package repo

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// DefaultPorts has the schemes by which Git is reached.
var DefaultPorts = map[string]string{"http": "80", "https": "443", "ssh": "22"}

// Address returns the host and the port of a URL's server.
func Address(u *url.URL) string {
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), DefaultPorts[u.Scheme]))
}

// SameServer reports whether two URLs have one scheme, host and port.
func SameServer(a, b *url.URL) bool { return a.Scheme == b.Scheme && Address(a) == Address(b) }

// Normalize removes case, a trailing slash and .git from a URL, its path or a pattern for one. Stored digests depend on it.
func Normalize(text string) string {
	return strings.TrimSuffix(strings.TrimRight(strings.ToLower(text), "/"), ".git")
}

// Name returns a URL's path without what differs between spellings of one repository.
func Name(u *url.URL) string { return Normalize(strings.TrimLeft(u.Path, "/")) }
