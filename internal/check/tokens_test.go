package check

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

func TestWhereATokenMayGo(t *testing.T) {
	for variable, value := range map[string]string{
		"GITHUB_API_URL": "https://hub.example.com/api/v3", "GITHUB_SERVER_URL": "http://plain.example.com",
		"CI_API_V4_URL": "", "CI_SERVER_URL": "https://lab.example.com:8443", "GITEA_ACTIONS": "",
	} {
		t.Setenv(variable, value)
	}
	rule, err := newTokenRule([]string{"named.example.com", "http://old.example.com"})
	require.NoError(t, err)
	for _, test := range []struct {
		variable, api string
		want          bool
	}{
		{"GITHUB_TOKEN", "https://api.github.com/", true},
		{"GITHUB_TOKEN", "https://API.github.com:443/", true},
		{"GITHUB_TOKEN", "http://api.github.com/", false},
		{"GITHUB_TOKEN", "https://api.github.com.example.com/", false},
		{"GITHUB_TOKEN", "https://api.github.com@example.com/", false},
		{"GITHUB_TOKEN", "https://hub.example.com/api/v3", true},
		{"GITHUB_TOKEN", "https://hub.example.com:8443/", false},
		{"GITHUB_TOKEN", "http://plain.example.com/", false},
		{"GITHUB_TOKEN", "https://gitlab.com/", false},
		{"GITLAB_TOKEN", "https://gitlab.com/", true},
		{"GITLAB_TOKEN", "https://lab.example.com:8443/", true},
		{"GITLAB_TOKEN", "https://hub.example.com/", false},
		{"GITEA_TOKEN", "https://hub.example.com/", false},
		{"GITEA_TOKEN", "https://named.example.com/", true},
		{"GITEA_TOKEN", "http://named.example.com/", false},
		{"GITEA_TOKEN", "http://old.example.com/", true},
		{"GITEA_TOKEN", "", false},
	} {
		assert.Equal(t, test.want, rule.allows(scm.TokenUse{Variable: test.variable, API: test.api}), test)
	}
	assert.False(t, rule.allows(scm.TokenUse{Variable: "GITLAB_TOKEN", API: "https://gitlab.com/", OwnTrust: true}))

	_, err = newTokenRule([]string{"example.com/api"})
	assert.ErrorContains(t, err, "is not HOST")
}
