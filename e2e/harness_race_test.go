//go:build race

package e2e

// slowdown allows for the race detector, which slows the embedded API server too.
const slowdown = 5
