// Package phrase words what the messages of several packages have in common.
package phrase

import (
	"fmt"
	"strings"
	"time"
)

const fewNames = 5

// AndMore lists names, and counts the rest of the total that they are the first of.
func AndMore(names []string, total int) string {
	list := strings.Join(names, ", ")
	if more := total - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", list, more)
	}
	return list
}

// Few is AndMore for no more names than a sentence can carry.
func Few(names []string, total int) string {
	return AndMore(names[:min(len(names), fewNames)], total)
}

// Time says when, to the second. It is in UTC, since a status has readers everywhere.
func Time(at time.Time) string { return at.UTC().Format("2 Jan 15:04:05 MST") }
