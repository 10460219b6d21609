package scm

import (
	"context"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const defaultMatchTime = 10 * time.Second

// matcher runs the regular expressions of one listing. They decide which requests are made, so no worker can run them.
type matcher struct {
	ctx   context.Context
	limit time.Duration
	spent atomic.Int64
	// gaveUp says that some text was not matched, which voids the listing.
	gaveUp atomic.Bool
}

func (m *matcher) match(expression *regexp.Regexp, text string) bool {
	if m.ctx.Err() != nil || time.Duration(m.spent.Load()) > m.limit {
		m.gaveUp.Store(true)
		return false
	}
	started := time.Now()
	matched := expression.MatchString(text)
	m.spent.Add(int64(time.Since(started)))
	return matched
}

func (m *matcher) err() error {
	switch {
	case !m.gaveUp.Load():
		return nil
	case m.ctx.Err() != nil:
		return m.ctx.Err()
	}
	return sourceerr.LimitExceeded("the regular expressions in filters need more than the limit of %s (--max-set-cpu)", m.limit)
}
