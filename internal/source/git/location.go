package git

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const azureHost = "dev.azure.com"

var (
	errLocalPath = sourceerr.Invalid("only http, https and ssh URLs are allowed")
	scpLike      = regexp.MustCompile(`^(?:([^@/:\s]+)@)?(\[[0-9a-fA-F:.]+\]|[\w][\w.-]+):([^:\\].*)?$`)
	// sshUserName and sshHostName admit nothing that ssh or a shell could take for more than a name.
	sshUserName = regexp.MustCompile(`^\w[\w.@+-]*$`)
	sshHostName = regexp.MustCompile(`^(\w[\w.-]*|[0-9a-f:.]+)$`)
)

// location is the address of a remote repository. In git@host:team/app the path is relative, and has no leading slash.
type location struct {
	url.URL
}

func parseLocation(raw string) (*location, error) {
	raw = strings.TrimSpace(raw)
	if raw == "" {
		return nil, sourceerr.Invalid("the URL is empty")
	}
	parsed, err := parseURL(raw)
	if err != nil {
		return nil, err
	}
	parsed.Host, parsed.Fragment = strings.ToLower(parsed.Host), ""
	switch {
	case parsed.Scheme == "file":
		return nil, errLocalPath
	case repo.DefaultPorts[parsed.Scheme] == "":
		return nil, sourceerr.Invalid("only http, https and ssh URLs are allowed, not %s", parsed.Scheme)
	case parsed.Hostname() == "":
		return nil, sourceerr.Invalid("the URL has no host")
	case strings.HasPrefix(parsed.Path, "-") || slices.Contains(strings.Split(parsed.Path, "/"), ".."):
		// The first would be an option to git-upload-pack; the second would lead a credential out of its prefix.
		return nil, sourceerr.Invalid(`the URL's path starts with "-" or has a ".." segment`)
	case strings.ContainsFunc(parsed.Path, unicode.IsControl):
		return nil, sourceerr.Invalid("the URL's path has a control character")
	case parsed.Scheme == "ssh" && !namesSuitSSH(parsed):
		return nil, sourceerr.Invalid("the URL's user or host cannot be used with ssh")
	}
	return &location{*parsed}, nil
}

func namesSuitSSH(u *url.URL) bool {
	return sshHostName.MatchString(u.Hostname()) && sshUserName.MatchString(cmp.Or(u.User.Username(), "git"))
}

// forGit spells the location without a password, and with a path that is relative if it was.
func (l *location) forGit() string {
	plain := l.URL
	if l.User != nil {
		plain.User = url.User(l.User.Username())
	}
	if l.Scheme != "ssh" || strings.HasPrefix(l.Path, "/") {
		return plain.String()
	}
	return strings.TrimPrefix(l.User.Username()+"@", "@") + l.Host + ":" + l.Path
}

func parseURL(raw string) (*url.URL, error) {
	if strings.Contains(raw, "://") {
		parsed, err := url.Parse(raw)
		if err != nil {
			// The parser's own message may quote a part of the password.
			return nil, sourceerr.Invalid("the URL is malformed")
		}
		if parsed.Scheme == "git+ssh" {
			parsed.Scheme = "ssh"
		}
		return parsed, nil
	}
	parts := scpLike.FindStringSubmatch(raw)
	if parts == nil {
		return nil, errLocalPath
	}
	if redact.URL(raw) != raw {
		return nil, sourceerr.Invalid("the URL is malformed")
	}
	parsed := &url.URL{Scheme: "ssh", Host: parts[2], Path: parts[3]}
	if parts[1] != "" {
		parsed.User = url.User(parts[1])
	}
	return parsed, nil
}

// String holds no credential.
func (l *location) String() string {
	return redact.URL(l.URL.String())
}

// resolve finds a submodule. A relative URL stays on this server.
func (l *location) resolve(raw string) (*location, error) {
	if !strings.HasPrefix(raw, "./") && !strings.HasPrefix(raw, "../") {
		return parseLocation(raw)
	}
	joined := path.Join(strings.TrimLeft(l.Path, "/"), raw)
	if joined == ".." || strings.HasPrefix(joined, "../") || strings.HasPrefix(joined, "-") {
		return nil, sourceerr.Invalid("the relative URL leads out of the server")
	}
	if strings.ContainsFunc(joined, unicode.IsControl) {
		return nil, sourceerr.Invalid("the URL's path has a control character")
	}
	resolved := *l
	resolved.Path, resolved.RawPath = joined, ""
	if strings.HasPrefix(l.Path, "/") {
		resolved.Path = "/" + joined
	}
	return &resolved, nil
}

// SameRepository reports whether two URLs name one repository. It ignores the protocol, the user, case and a trailing
// .git, and compares ports only within a protocol.
func SameRepository(a, b string) bool {
	first, errFirst := parseLocation(a)
	second, errSecond := parseLocation(b)
	if errors.Is(errFirst, errLocalPath) && errors.Is(errSecond, errLocalPath) {
		return path.Clean(localPath(a)) == path.Clean(localPath(b))
	}
	if errFirst != nil || errSecond != nil {
		return false
	}
	if first.Scheme == second.Scheme && first.Hostname() == second.Hostname() && !repo.SameServer(&first.URL, &second.URL) {
		return false
	}
	return first.identity() == second.identity()
}

// Identity is the same for the HTTP and ssh URLs of a repository, whatever their ports, and empty for what is neither.
func Identity(rawURL string) string {
	at, err := parseLocation(rawURL)
	if err != nil || repo.Name(&at.URL) == "" {
		return ""
	}
	return at.identity()
}

// identity undoes the ways in which well-known servers spell one repository differently for https and ssh.
func (l *location) identity() string {
	host, name := strings.TrimPrefix(strings.TrimPrefix(l.Hostname(), "ssh."), "altssh."), repo.Name(&l.URL)
	switch {
	case l.Hostname() == "ssh.dev.azure.com" || host == "vs-ssh.visualstudio.com":
		host, name = azureHost, strings.TrimPrefix(name, "v3/")
	case strings.HasSuffix(host, ".visualstudio.com"):
		host, name = azureHost, strings.TrimSuffix(host, ".visualstudio.com")+"/"+strings.TrimPrefix(name, "defaultcollection/")
	case l.Scheme != "ssh" && strings.Count(name, "/") == 2:
		name = strings.TrimPrefix(name, "scm/") // Bitbucket Server
	}
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	// Azure DevOps leaves the project out where the repository has its name.
	if organization, repository, ok := strings.Cut(name, "/_git/"); ok && host == azureHost && !strings.Contains(organization, "/") {
		name = organization + "/" + repository + "/" + repository
	}
	return host + "/" + strings.Replace(name, "/_git/", "/", 1)
}

// webHost undoes the names under which well-known servers offer ssh on the port of https.
func (l *location) webHost() string {
	host := l.Hostname()
	if host == "ssh.github.com" || host == "altssh.gitlab.com" || host == "altssh.bitbucket.org" {
		_, host, _ = strings.Cut(host, ".")
	}
	return host
}

// HostAndPath returns the server of a repository, and its path there without a trailing .git.
func HostAndPath(rawURL string) (host, path string, err error) {
	at, err := parseLocation(rawURL)
	if err != nil {
		return "", "", err
	}
	return at.webHost(), strings.TrimSuffix(strings.Trim(at.Path, "/"), ".git"), nil
}

func localPath(raw string) string {
	return strings.TrimPrefix(strings.TrimSpace(raw), "file://")
}

// LocalPath returns the directory that a URL names, if it names no server.
func LocalPath(rawURL string) (path string, isLocal bool) {
	_, err := parseLocation(rawURL)
	return localPath(rawURL), errors.Is(err, errLocalPath)
}
