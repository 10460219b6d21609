// Package testseed gives all randomized tests one seed, so that they repeat by default and a long run can vary them.
package testseed

import (
	"cmp"
	"os"
	"strconv"
	"testing"
)

const variable = "APPSETSTATUS_SEED"

// Get returns $APPSETSTATUS_SEED, or 1 without it, and logs it if the test fails. It never returns 0, which makes rapid
// choose a seed at random.
func Get(t testing.TB) uint64 {
	t.Helper()
	text := cmp.Or(os.Getenv(variable), "1")
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil || seed == 0 {
		t.Fatalf("%s is %q, but must be a whole number from 1 to 2^64-1", variable, text)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("repeat this with %s=%d", variable, seed)
		}
	})
	return seed
}
