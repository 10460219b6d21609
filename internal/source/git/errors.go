package git

import (
	"errors"
	"strconv"

	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// bounded names what git printed too much of.
func bounded(err error, what string, limit int64) error {
	if errors.Is(err, gitcmd.ErrOutputTooLarge) {
		return sourceerr.FetchTooLarge(what, limit)
	}
	return err
}

// printable quotes text only if it would otherwise be invisible or break a line.
func printable(text string) string {
	if quoted := strconv.Quote(text); text == "" || len(quoted) != len(text)+2 {
		return quoted
	}
	return text
}
