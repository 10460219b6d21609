// Package schedule combines the times at which something is due. The zero time stands for never.
package schedule

import "time"

// Earliest returns the first of the times, or zero if none is set.
func Earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if first.IsZero() || Reached(t, first) {
			first = t
		}
	}
	return first
}

// Reached reports whether a time has come.
func Reached(due, now time.Time) bool { return !due.IsZero() && !now.Before(due) }
