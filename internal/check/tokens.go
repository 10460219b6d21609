package check

import (
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// tokenRule keeps a manifest from choosing where the tokens of the environment go. It is safe for concurrent use.
type tokenRule struct {
	// named are the servers of Options.TokenHosts.
	named []*url.URL

	mutex    sync.Mutex
	withheld map[string]bool
}

func newTokenRule(hosts []string) (*tokenRule, error) {
	rule := &tokenRule{withheld: map[string]bool{}}
	for _, host := range hosts {
		address := host
		if !strings.Contains(host, "://") {
			address = "//" + host
		}
		server, err := url.Parse(address)
		if err != nil || server.Hostname() == "" || server.User != nil || strings.Trim(server.Path, "/") != "" {
			return nil, fmt.Errorf("the token host %q is not HOST, HOST:PORT or http://HOST", host)
		}
		rule.named = append(rule.named, server)
	}
	return rule, nil
}

// homesOf returns the provider's public server, and those that the CI system runs for.
func homesOf(variable string) []string {
	ofActions := []string{os.Getenv("GITHUB_API_URL"), os.Getenv("GITHUB_SERVER_URL")}
	switch {
	case variable == "GITHUB_TOKEN":
		return append(ofActions, "https://api.github.com")
	case variable == "GITLAB_TOKEN":
		return []string{os.Getenv("CI_API_V4_URL"), os.Getenv("CI_SERVER_URL"), "https://gitlab.com"}
	case os.Getenv("GITEA_ACTIONS") == "true": // It sets GitHub's variables.
		return append(ofActions, "https://gitea.com")
	default:
		return []string{"https://gitea.com"}
	}
}

func (r *tokenRule) allows(use scm.TokenUse) bool {
	api, err := url.Parse(use.API)
	if err != nil {
		return false
	}
	isHome := func(home string) bool {
		server, err := url.Parse(home)
		return err == nil && server.Scheme == "https" && api.Scheme == "https" && sameHost(server, api)
	}
	isNamed := func(server *url.URL) bool {
		private := api.Scheme == "https" || server.Scheme == "http" || isLoopback(api.Hostname())
		return private && sameHost(server, api)
	}
	atHome := !use.OwnTrust && slices.ContainsFunc(homesOf(use.Variable), isHome)
	if atHome || slices.ContainsFunc(r.named, isNamed) {
		return true
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.withheld[fmt.Sprintf("%s://%s needs no %s, which it gets only with --token-host", api.Scheme, api.Host, use.Variable)] = true
	return false
}

func sameHost(a, b *url.URL) bool {
	return strings.EqualFold(strings.TrimSuffix(a.Host, ":443"), strings.TrimSuffix(b.Host, ":443"))
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

func (r *tokenRule) assumptions() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Sorted(maps.Keys(r.withheld))
}
