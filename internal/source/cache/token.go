package cache

import (
	"context"
	"time"
)

// Token is a short-lived credential. It is a bearer token unless it has a user.
type Token struct {
	User, Value string
	RefreshAt   time.Time
}

// Token returns the token of a key, and mints another once that is due. No earlier failure is shared.
func (c *Cache) Token(ctx context.Context, key string, mint func(context.Context) (Token, error)) (Token, error) {
	now := c.options.Now()
	fresh := Freshness{FailureAfter: now}
	if known, ok := Peek[Token](c, key); ok && !now.Before(known.RefreshAt) {
		fresh.Unfinished = true
	}
	return Get(ctx, c, key, fresh, func(ctx context.Context) (Token, int64, error) {
		token, err := mint(ctx)
		return token, int64(len(token.Value)), err
	})
}
