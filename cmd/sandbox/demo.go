package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/controller"
	"github.com/appsetstatus/appsetstatus/examples"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/cli/webui"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox/syncer"
)

const (
	namespace     = "argocd"
	settleTimeout = 2 * time.Minute
)

type demo struct {
	out     io.Writer
	logger  logr.Logger
	once    bool
	cluster *sandbox.Cluster
}

func (d *demo) run(ctx context.Context) (err error) {
	d.printf("Starting etcd, kube-apiserver and the controller on loopback.\n")
	d.printf("A small syncer of plain YAML stands in for Argo CD's Application controller.\n\n")
	if d.cluster, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.cluster.Stop()) }()
	if _, err := crds.Install(ctx, d.cluster.Config(), crds.Manage); err != nil {
		return err
	}
	git := gitserver.New()
	defer git.Close()
	server := httptest.NewServer(git)
	defer server.Close()
	repoURL := server.URL + "/" + sandbox.ExampleRepository + ".git"
	api, err := client.New(d.cluster.Config(), client.Options{})
	if err != nil {
		return err
	}
	if err := cmp.Or(sandbox.PushExamples(git), sandbox.CreateHome(ctx, api, namespace), sandbox.ApplyExampleSets(ctx, api, namespace, repoURL)); err != nil {
		return err
	}

	ctx, finish := context.WithCancel(ctx)
	defer finish()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return controller.Run(ctx, d.cluster.Config(), d.controllerOptions()) })
	group.Go(func() error {
		return syncer.Run(ctx, d.cluster.Config(), syncer.Options{
			Namespace: namespace, Mirrors: map[string]string{examples.RepoURL: repoURL}, Logger: d.logger.WithName("syncer"),
		})
	})
	group.Go(func() error {
		if err := d.printSets(ctx); err != nil {
			return err
		}
		if !d.once {
			return d.serveUI(ctx)
		}
		finish()
		return nil
	})
	return group.Wait()
}

func (d *demo) controllerOptions() controller.Options {
	options := controller.DefaultOptions()
	options.Namespace, options.Logger = namespace, d.logger
	options.OwnerLabel = "team"
	options.MetricsAddr, options.ProbeAddr, options.WebhookAddr = "0", "0", "0"
	return options
}

// printSets prints what appsetstatus get would, once every Application is ready or has failed.
func (d *demo) printSets(ctx context.Context) error {
	sets, err := setclient.NewClient(d.cluster.Config())
	if err != nil {
		return err
	}
	var found []setclient.Set
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, settleTimeout, true, func(ctx context.Context) (bool, error) {
		now, err := sets.List(ctx, setclient.Query{Namespace: namespace, AllEntries: true})
		if err != nil {
			return false, err
		}
		found = now
		return !slices.ContainsFunc(found, unsettled), nil
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	options := view.Options{Terminal: view.Detect(d.out), Now: time.Now()}
	d.printf("$ appsetstatus get\n%s", view.Sets(found, options))
	for i := range found {
		d.printf("\n$ appsetstatus get %s\n%s", found[i].Name, view.Applications(&found[i], options))
	}
	if err != nil {
		return fmt.Errorf("the examples did not settle; --verbose prints the logs: %w", err)
	}
	return nil
}

// unsettled reports whether the set would still change by itself.
func unsettled(set setclient.Set) bool {
	byName := set.EntriesByName()
	return !set.HasEntries() || slices.ContainsFunc(set.Status.Applications, func(entry appsetstatus.Entry) bool {
		switch cause := entry.Cause(); cause.Reason {
		case appsetstatus.ReasonWaitingForApproval:
			return false
		case appsetstatus.ReasonWaitingForWave:
			awaited := byName[entry.Rollout.WaitsFor]
			return awaited.Cause().Status == metav1.ConditionTrue
		default:
			return cause.Status == metav1.ConditionUnknown
		}
	})
}

func (d *demo) serveUI(ctx context.Context) error {
	kubeconfig, err := d.cluster.Kubeconfig(namespace)
	if err != nil {
		return err
	}
	server, err := webui.Listen(d.cluster.Config(), 0, webui.Settings{Context: "sandbox"})
	if err != nil {
		return err
	}
	d.printf(`
The cluster runs until you press Ctrl-C. See it in a browser:

  %s

Or in another terminal:

  export KUBECONFIG=%s
  go run ./cmd/appsetstatus describe teams
  kubectl get applicationset teams -o yaml

docs/tutorial.md goes on from here.
`, server.URL(), kubeconfig)
	return server.Serve(ctx)
}

func (d *demo) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(d.out, format, args...) // With the output gone, there is nobody to tell.
}
