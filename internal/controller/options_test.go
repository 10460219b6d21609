package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadOptionsNameTheirFlag(t *testing.T) {
	for want, change := range map[string]func(*Options){
		`--mode: "watch"`:                           func(o *Options) { o.Mode = "watch" },
		`--policy: "create"`:                        func(o *Options) { o.Policy = "create" },
		`--max-deletions: "many"`:                   func(o *Options) { o.MaxDeletions = "many" },
		"--shard: give it together":                 func(o *Options) { o.ShardSelector = "a=b" },
		"--shard-selector:":                         func(o *Options) { o.Shard, o.ShardSelector = "a", "a in" },
		"--applicationset-namespaces: /(/":          func(o *Options) { o.SetNamespaces = []string{"/(/"} },
		"set --allowed-scm-providers":               func(o *Options) { o.SetNamespaces = []string{"team-*"} },
		"--concurrent-application-updates: must be": func(o *Options) { o.ConcurrentWrites = 0 },
	} {
		options := DefaultOptions()
		change(&options)
		_, err := options.parse()
		assert.ErrorContains(t, err, want)
	}
}

func TestNamespaces(t *testing.T) {
	served, err := parseNamespaces("argocd", []string{"team-*", "/^ops-[0-9]+$/"})
	require.NoError(t, err)
	for namespace, want := range map[string]bool{"argocd": true, "team-a": true, "ops-1": true, "ops-x": false, "my-team-a": false} {
		assert.Equal(t, want, served.has(namespace), namespace)
	}
	assert.Empty(t, served.watched())

	onlyHome, err := parseNamespaces("argocd", []string{"argocd", ""})
	require.NoError(t, err)
	assert.Equal(t, "argocd", onlyHome.watched())
}
