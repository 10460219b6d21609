package reposerver

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRemoteDirectoriesOfKustomizations(t *testing.T) {
	for address, want := range map[string][3]string{
		"github.com/org/repo/a/b?ref=v1":                        {"https://github.com/org/repo", "v1", "/a/b"},
		"https://example.com/org/repo/a/?version=v1":            {"https://example.com/org/repo", "v1", "/a"},
		"https://example.com/org/group/repo//a?timeout=9&ref=b": {"https://example.com/org/group/repo", "b", "/a"},
		"git::ssh://git@example.com:22/org/group/repo.git/a":    {"ssh://git@example.com:22/org/group/repo.git", "", "/a"},
		"git@example.com:org/repo/a":                            {"git@example.com:org/repo", "", "/a"},
		"https://example.com/org/repo":                          {"https://example.com/org/repo", "", ""},
	} {
		request, directory, _ := splitRemote(address)
		assert.Equal(t, want, [3]string{request.URL, request.Revision, directory})
	}
}

func TestAFaultInADocumentDoesNotQuoteIt(t *testing.T) {
	for _, document := range []string{"data: {a: made-up}", "kind: Secret\ndata: {{made-up}}", "kind: Secret\ndata: !!int made-up", "{kind: List, items: [made-up]}"} {
		_, err := decode([]byte(document))
		if assert.Error(t, err, document) {
			assert.NotContains(t, err.Error(), "made-up")
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("kind: A\n---\n---\n{kind: List, items: [{kind: B}]}"))
	f.Fuzz(func(t *testing.T, documents []byte) {
		objects, _ := decode(documents)
		for _, object := range objects {
			assert.NotNil(t, object)
		}
	})
}
