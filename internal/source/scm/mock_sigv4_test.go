package scm

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// awsKey is a credential that AWS knows.
type awsKey struct{ id, secret, session string }

var sigV4Header = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^/]+)/([^,]+), ?SignedHeaders=([^,]+), ?Signature=([0-9a-f]{64})$`)

// checkSigV4 returns AWS's error code unless one of the keys signed the request. It shares no code with the SDK's signer,
// and knows only paths that need no escaping.
func checkSigV4(r *http.Request, region, service string, keys ...awsKey) string {
	parts := sigV4Header.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return "IncompleteSignatureException"
	}
	i := slices.IndexFunc(keys, func(key awsKey) bool {
		return key.id == parts[1] && key.session == r.Header.Get("X-Amz-Security-Token")
	})
	if i < 0 {
		return "UnrecognizedClientException"
	}
	timestamp, signed := r.Header.Get("X-Amz-Date"), strings.Split(parts[3], ";")
	day, _, _ := strings.Cut(timestamp, "T")
	scope := []string{day, region, service, "aws4_request"}
	text := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", timestamp, strings.Join(scope, "/"), sha256.Sum256(canonicalRequest(r, signed)))
	signature := []byte("AWS4" + keys[i].secret)
	for _, step := range append(scope, text) {
		mac := hmac.New(sha256.New, signature)
		mac.Write([]byte(step))
		signature = mac.Sum(nil)
	}
	if parts[2] != strings.Join(scope, "/") || !slices.Contains(signed, "host") || parts[4] != fmt.Sprintf("%x", signature) {
		return "InvalidSignatureException"
	}
	return ""
}

func canonicalRequest(r *http.Request, signedHeaders []string) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	header := r.Header.Clone()
	header.Set("Host", r.Host)
	text := fmt.Appendf(nil, "%s\n%s\n%s\n", r.Method, r.URL.EscapedPath(), strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20"))
	for _, name := range signedHeaders {
		text = fmt.Appendf(text, "%s:%s\n", name, strings.Join(strings.Fields(strings.Join(header.Values(name), ",")), " "))
	}
	return fmt.Appendf(text, "\n%s\n%x", strings.Join(signedHeaders, ";"), sha256.Sum256(body))
}

// The values are those of the case get-vanilla in AWS's test suite for Signature Version 4.
func TestTheMockVerifiesAWSSignatures(t *testing.T) {
	check := func(body, service string) string {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "https://example.amazonaws.com/", strings.NewReader(body))
		r.Header.Set("X-Amz-Date", "20150830T123600Z")
		r.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, "+
			"SignedHeaders=host;x-amz-date, Signature=5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31")
		return checkSigV4(r, "us-east-1", service, awsKey{id: "AKIDEXAMPLE", secret: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"})
	}
	assert.Empty(t, check("", "service"))
	assert.Equal(t, "InvalidSignatureException", check("{}", "service"))
	assert.Equal(t, "InvalidSignatureException", check("", "codecommit"))
}
