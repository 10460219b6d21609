// Package controller runs the ApplicationSet controller. It connects the reconciler to a cluster, holds the lease and
// serves the endpoints.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Run runs the controller until ctx ends. In manage mode it stands by, and only observes, while Argo CD's
// ApplicationSet controller has replicas.
func Run(ctx context.Context, restConfig *rest.Config, options Options) error {
	c, err := options.parse()
	if err != nil {
		return err
	}
	restConfig = rest.CopyConfig(restConfig)
	if restConfig.QPS == 0 {
		restConfig.QPS = -1 // The API server's priority and fairness does better than a limit of ours.
	}
	// The API server warns of Argo CD's finalizer name on every create.
	restConfig.WarningHandlerWithContext = log.NewKubeAPIWarningLogger(log.KubeAPIWarningLoggerOptions{Deduplicate: true})
	endpoints, err := listen(c)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return endpoints.serve(ctx) })
	group.Go(func() error { return runTerms(ctx, restConfig, c, endpoints) })
	return group.Wait()
}

// runTerms starts the manager afresh after each stand-by and each lost lease, since another controller may have changed
// anything in between.
func runTerms(ctx context.Context, restConfig *rest.Config, c *config, endpoints *endpoints) error {
	if err := awaitAPIServer(ctx, restConfig, c.Logger); err != nil || ctx.Err() != nil {
		return err
	}
	argoController, err := watchArgoController(ctx, restConfig, c)
	if err != nil {
		return err
	}
	for first := true; ctx.Err() == nil; first = false {
		termConfig, message := c, ""
		deployment := argoController.running()
		if deployment != "" {
			termConfig = c.whileStandingBy()
			message = fmt.Sprintf("Standing by: Argo CD's ApplicationSet controller has replicas. To take over, run "+
				"'kubectl scale deployment %s --replicas=0 -n %s'; to run beside it, use --mode=observe", deployment, c.Namespace)
			c.Logger.Info(message)
		}
		endpoints.standingBy(message)
		term, end := argoController.while(ctx, deployment)
		err := runManager(term, restConfig, termConfig, endpoints)
		interrupted := term.Err() != nil
		end()
		if interrupted {
			continue
		}
		// Later errors come with the outage that cost the lease. Exiting would add a crash loop's delay to it.
		if first && !termConfig.standingBy && !errors.Is(err, errLeaseLost) {
			return err
		}
		c.Logger.Error(err, "Starting over")
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Second):
		}
	}
	return nil
}
