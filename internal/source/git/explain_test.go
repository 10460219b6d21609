package git

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

func TestWhatGitSaysGetsAReasonAndAStableText(t *testing.T) {
	location, err := parseLocation("https://example.com/app")
	require.NoError(t, err)
	v := &remoteSession{Client: NewClient(argo.Installation{}, Options{}), remote: &remote{location: location}, ownAddress: "http://127.0.0.1:41847"}
	v.disk.parent = "/cache"
	for _, test := range []struct {
		said   string
		reason appsetstatus.Reason
		want   string
	}{
		{"fatal: write error: No space left on device\nfatal: fetch-pack: invalid index-pack output", isUnavailable, "the Git cache in /cache is full"},
		{"fatal: sha1 file 'objects/pack/tmp_idx_a' write error. Out of diskspace", isUnavailable, "the Git cache in /cache is full"},
		{"remote: fatal: No space left on device", isUnavailable, "git: remote: fatal: No space left on device"},
		{"fatal: attempting to allocate 999999999 over limit 9", isTooLarge, "an unpacked object is larger than 134217728 bytes (--max-git-fetch-bytes)"},
		{"warning: filtering not recognized\nfatal: early EOF\nfatal: bad pack header", isUnavailable, "git: the reply ended early (unexpected EOF)"},
		{"fatal: http://127.0.0.1:41847/info/refs not valid", isUnavailable, "git: https://example.com/app/info/refs not valid"},
		{"fatal: cannot open '/cache/appsetstatus-git-12/34/shallow'", isUnavailable, "git: cannot open 'the Git cache in /cache'"},
		{"fatal: The requested URL returned error: 429", appsetstatus.ReasonRateLimited, "git: The requested URL returned error: 429"},
		{"No user exists for uid 54321", isUnavailable, "ssh needs the UID to be in /etc/passwd, or else libnss_wrapper.so"},
	} {
		assert.Equal(t, &appsetstatus.Error{Reason: test.reason, Message: test.want}, sourceerr.From(v.explain(&gitcmd.Error{Stderr: test.said})))
		assert.NoError(t, v.disk.checkFull(v.explain(&gitcmd.Error{Stderr: test.said})), "an explained failure is not read again")
	}
}
