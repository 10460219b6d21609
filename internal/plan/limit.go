package plan

import (
	"fmt"
	"strconv"
	"strings"
)

// Limit is the most Applications that may be deleted together without a confirmation. The zero Limit allows any number.
type Limit struct {
	text    string
	number  int
	percent bool
}

// ParseLimit reads a count such as 5, a percentage such as 10%, or "" or "off". With an error it allows nothing.
func ParseLimit(text string) (Limit, error) {
	if text == "" || text == "off" {
		return Limit{}, nil
	}
	digits, percent := strings.CutSuffix(text, "%")
	number, err := strconv.Atoi(digits)
	overWhole := percent && number > 100
	if err != nil || number < 0 || overWhole {
		return Limit{text: "0"}, fmt.Errorf("%q is not a count, a percentage such as 10%%, or off", text)
	}
	return Limit{text: text, number: number, percent: percent}, nil
}

func (l Limit) exceeded(deletions, among int) bool {
	if l.percent {
		return deletions*100 > l.number*among
	}
	return l.text != "" && deletions > l.number
}
