package redact_test

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/internal/redact"
)

func TestURL(t *testing.T) {
	for raw, want := range map[string]string{
		"https://example.com:8443/a@v1.git?page=2":          "https://example.com:8443/a@v1.git?page=2",
		"git@example.com:team/app.git":                      "git@example.com:team/app.git",
		"https://hunter2@example.com/a":                     "https://example.com/a",
		"https://me:hunter2@[::1]:80/a":                     "https://[::1]:80/a",
		"https://me:hun/ter#2@example.com/a":                "https://example.com/a",
		"https://me:h@un/ter%2@example.com/a":               "https://example.com/a",
		"me:hunter2@example.com:team/app":                   "example.com:team/app",
		"https://example.com/?a=1&private_token=hunter2&b=": "https://example.com/?a=1&private_token=***&b=",
		"https://example.com/?X-Amz-Signature=hunter2":      "https://example.com/?X-Amz-Signature=***",
	} {
		assert.Equal(t, want, redact.URL(raw))
	}
}

func TestText(t *testing.T) {
	const secret = "s3 cr/et?"
	encoded := base64.StdEncoding.EncodeToString([]byte(secret))
	assert.Equal(t, `Get "https://example.com/?token=***": *** *** *** ***`,
		redact.Text(`Get "https://me:pw@example.com/?token=x": s3 cr/et? s3+cr%2Fet%3F s3%20cr%2Fet%3F `+encoded, secret+"\n"))
	assert.Equal(t, "***", redact.Text("abcdef", "abc", "abcdef"), "a secret that begins another")
	assert.Equal(t, "a: b", redact.Text("a: b", "", ":", " "), "empty secrets")
}

func TestStable(t *testing.T) {
	for text, want := range map[string]string{
		"read tcp 10.0.0.1:51234->10.0.0.2:443: read: connection reset":      "read tcp: read: connection reset",
		"dial tcp [2001:db8::1]:443: i/o timeout":                            "dial tcp: i/o timeout",
		"lookup example.com on 10.96.0.10:53: no such host":                  "lookup example.com: no such host",
		"failed (request ID C0DE:1F2E:3A), retry":                            "failed (request ID <id>), retry",
		`{"request_id":"01HXYZ","message":"no"}`:                             `{"request_id":"<id>","message":"no"}`,
		"activity 123e4567-e89b-12d3-a456-426614174000 failed":               "activity <id> failed",
		"current time 2026-01-02T03:04:05Z is after 2025-01-02 03:04:05 UTC": "current time <time> is after <time>",
		"until Mon, 02 Jan 2026 15:04:05 GMT":                                "until <time>",
		`error when patching "/dev/shm/2318840417": denied`:                  "error when patching <file>: denied",
		"one\r\n\ttwo\x1b[0m":                                                "one two [0m",
		"the request id is missing from v1.2.3":                              "the request id is missing from v1.2.3",
	} {
		assert.Equal(t, want, redact.Stable(text))
	}
}

func FuzzPasswordsNeverSurvive(f *testing.F) {
	f.Add("p@ss/w:rd")
	f.Fuzz(func(t *testing.T, tail string) {
		got := redact.Stable(redact.URL("https://me:hunter2" + tail + "@example.com/app"))
		assert.Equal(t, "https://example.com/app", got)
		assert.False(t, strings.ContainsFunc(redact.Stable(tail), unicode.IsControl))
	})
}
