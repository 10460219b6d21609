package fetch

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// write returns how long a paced write must wait, or zero if it was made.
func (f *fixture) write(token string, pacing Pacing) time.Duration {
	f.t.Helper()
	session, err := f.pool.Open(Source{Identity: token, Pacing: &pacing, ReadAfter: f.advance(time.Nanosecond)})
	require.NoError(f.t, err)
	request, err := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.url, nil)
	require.NoError(f.t, err)
	response, err := session.RoundTrip(request)
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.RetryAt.Sub(f.now()).Round(time.Second)
	}
	require.NoError(f.t, response.Body.Close())
	return 0
}

func TestWritesArePacedForEachAccount(t *testing.T) {
	f := newFixture(t, Options{}, counting)
	pacing := Pacing{Limits: []Limit{{1, time.Second}, {2, time.Hour}}}
	assert.Zero(t, f.write("a", pacing))
	assert.Equal(t, time.Second, f.write("a", pacing))
	assert.Zero(t, f.write("b", pacing))
	f.advance(time.Minute)
	assert.Zero(t, f.write("a", pacing))
	assert.Equal(t, 59*time.Minute, f.write("a", pacing))

	pacing.Account = "an App"
	assert.Zero(t, f.write("its first token", pacing))
	assert.Equal(t, time.Second, f.write("its next token", pacing))
	assert.EqualValues(t, 4, f.requests.Load())
}

func TestWritesNeverCostReads(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		"a limit on writes": func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				http.Error(w, "You have exceeded a secondary rate limit", http.StatusForbidden)
			}
		},
		"a budget that is low": func(w http.ResponseWriter, _ *http.Request) {
			now := time.Now()
			w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
			w.Header().Set("X-RateLimit-Limit", "5000")
			w.Header().Set("X-RateLimit-Remaining", "999")
			w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(now.Unix()+60, 10))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, Options{}, func(w http.ResponseWriter, r *http.Request, count int64) {
				answer(w, r)
				_, _ = fmt.Fprint(w, count)
			})
			f.write("a", Pacing{})
			assert.Equal(t, time.Minute, f.write("a", Pacing{}))
			assert.Equal(t, "2", f.get(Source{Identity: "a"}, "/pulls"))
		})
	}
}
