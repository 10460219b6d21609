package scm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestFiltersThatRunOutOfTimeFailTheListing(t *testing.T) {
	const slow = `"(.?){1000}x$"`
	for _, g := range []generator{
		githubPulls.with(`"filters":[{"branchMatch":` + slow + `}]`),
		githubRepos.with(`"filters":[{"repositoryMatch":` + slow + `}]`),
		githubRepos.with(`"filters":[{"branchMatch":` + slow + `},{"branchMatch":"main"}]`),
	} {
		f := newFixture(t, mockGitHub(shop()), goodToken, Options{MatchTime: time.Nanosecond})
		assert.Contains(t, failure(t, appsetstatus.ReasonLimitExceeded)(f.run(t, g)), "--max-set-cpu")
	}
}
