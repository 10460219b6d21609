// Package intpercent reads an amount that is a count or a percentage.
package intpercent

import (
	"strconv"
	"strings"
)

// Value is a count, or a percentage of some total.
type Value struct {
	Number  int
	Percent bool
}

// Parse reads a count such as 2 or a percentage such as 10%. Neither may be negative.
func Parse(text string) (_ Value, ok bool) {
	digits, percent := strings.CutSuffix(text, "%")
	number, err := strconv.ParseInt(digits, 10, 32)
	return Value{int(number), percent}, err == nil && number >= 0
}

// OverWhole reports whether it is more than 100%.
func (v Value) OverWhole() bool { return v.Percent && v.Number > 100 }

// Of returns the count, or the percentage of total, rounded down and at most all of it.
func (v Value) Of(total int) int {
	if v.Percent {
		return total * min(v.Number, 100) / 100
	}
	return v.Number
}
