package generate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFromPullRequest(t *testing.T) {
	for origin, want := range map[string]bool{
		"generators[0].pullRequest[7]":                               true,
		"generators[12].matrix.pullRequest[7] + clusters[prod]":      true,
		"generators[0].matrix.clusters[prod] + merge.pullRequest[7]": true,
		"generators[0].pullRequest":                                  false,
		"generators[0].git.files[pullRequest.yaml]":                  false,
		"generators[0].git.files[a + pullRequest][1]":                false,
	} {
		assert.Equal(t, want, FromPullRequest(origin), origin)
	}
}

func FuzzNoFileIsAPullRequest(f *testing.F) {
	for _, path := range []string{"a.yaml", `x] + pullRequest[1`, `"] + pullRequest[`, `\"`} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		assert.False(t, FromPullRequest(keyed("generators[0].git.files", path)))
	})
}

func TestFileName(t *testing.T) {
	assert.Equal(t, "cart.yaml", FileName("generators[0].git.files[apps/cart.yaml][2]"))
	assert.Equal(t, "cart", FileName("generators[0].matrix.clusters[prod] + git.directories[apps/cart]"))
	assert.Empty(t, FileName("generators[0].list.elements[1]"))
}
