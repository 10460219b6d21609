package setclient

import "context"

// Ping makes the cheapest request that the API server answers.
func (c *Client) Ping(ctx context.Context) error {
	return c.rest.Get().AbsPath("/version").Do(ctx).Error()
}
