package testseed

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

// recorder is a test whose failure does not fail the real one.
type recorder struct {
	testing.TB
	failed  bool
	log     string
	cleanup func()
}

func (r *recorder) Failed() bool                    { return r.failed }
func (r *recorder) Cleanup(cleanup func())          { r.cleanup = cleanup }
func (r *recorder) Logf(format string, args ...any) { r.log += fmt.Sprintf(format, args...) }

func (r *recorder) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func TestGetReadsTheEnvironment(t *testing.T) {
	for text, want := range map[string]uint64{"": 1, "7": 7, "18446744073709551615": 1<<64 - 1} {
		t.Setenv(variable, text)
		assert.Equal(t, want, Get(t))
	}
}

func TestGetRefusesABadSeed(t *testing.T) {
	for _, text := range []string{"0", "-1", "1.5", "soon", "18446744073709551616"} {
		t.Setenv(variable, text)
		want := fmt.Sprintf("APPSETSTATUS_SEED is %q, but must be a whole number from 1 to 2^64-1", text)
		assert.PanicsWithValue(t, want, func() { Get(&recorder{TB: t}) })
	}
}

func TestOnlyAFailedTestLogsItsSeed(t *testing.T) {
	t.Setenv(variable, "7")
	for failed, want := range map[bool]string{false: "", true: "repeat this with APPSETSTATUS_SEED=7"} {
		test := &recorder{TB: t}
		Get(test)
		test.failed = failed
		test.cleanup()
		assert.Equal(t, want, test.log)
	}
}
