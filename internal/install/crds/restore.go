package crds

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
)

// Restore takes the additions off the ApplicationSet CRD, as observe mode wants it, and leaves every other CRD alone.
func Restore(ctx context.Context, config *rest.Config) (Change, error) {
	c, err := connect(config)
	if err != nil {
		return Change{}, err
	}
	action, err := c.restore(ctx, setName)
	if err != nil {
		return Change{}, fmt.Errorf("restore CRD %s: %w", setName, err)
	}
	return Change{setName, action}, nil
}
