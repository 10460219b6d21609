package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

const namespace = "argocd"

func run(ctx context.Context, out io.Writer, binary string, shape shape, applications int) (err error) {
	if binary == "" {
		dir, err := os.MkdirTemp("", "appsetstatus-benchmark-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir) //nolint:errcheck // A temporary directory.
		if binary, err = build(ctx, dir); err != nil {
			return err
		}
	}
	cluster, err := sandbox.Start(ctx, sandbox.Options{NoGarbageCollector: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	repositories := gitserver.New()
	defer repositories.Close()
	git := httptest.NewServer(repositories)
	defer git.Close()

	f := &fleet{size: applications, clusters: shape.clusters, config: cluster.Config(), git: repositories, repoURL: git.URL + "/fleet"}
	if _, err := crds.Install(ctx, cluster.Config(), crds.Manage); err != nil {
		return err
	}
	if err := argo.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	if f.api, err = client.New(cluster.Config(), client.Options{}); err != nil {
		return err
	}
	if err := sandbox.CreateHome(ctx, f.api, namespace); err != nil {
		return err
	}
	if err := errors.Join(f.commitDirectories(0, 0), f.addClusters(ctx)); err != nil {
		return err
	}
	kubeconfig, err := cluster.Kubeconfig(namespace)
	if err != nil {
		return err
	}
	if f.controller, err = newProcess(binary, kubeconfig); err != nil {
		return err
	}
	defer f.controller.stop()
	if err := f.controller.restart(ctx); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "%-24s %9s %9s %9s %9s %9s %9s %9s\n", fmt.Sprint(f.size, " Applications"), "seconds", "CPU-s", "writes", "reads", "Git", "peak MiB", "heap MiB")
	for _, p := range shape.phases(f) {
		if err := measure(ctx, out, p, f.controller); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	set := &unstructured.Unstructured{}
	set.SetGroupVersionKind(argo.SetKind)
	if f.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "fleet"}, set) == nil {
		encoded, _ := set.MarshalJSON() // It came as JSON.
		_, _ = fmt.Fprintf(out, "The set takes %d KiB.\n", len(encoded)>>10)
	}
	return f.printReleases(ctx, out)
}

func measure(ctx context.Context, out io.Writer, p phase, controller *process) error {
	before, err := controller.usage(ctx)
	if err != nil {
		return err
	}
	started := time.Now()
	if err = p.act(ctx); err == nil && p.done != nil {
		err = poll(ctx, p.done)
	}
	if err != nil {
		return err
	}
	took := time.Since(started)
	after, err := controller.usageAtRest(ctx)
	if err != nil {
		return err
	}
	if after.pid != before.pid {
		before = usage{}
	}
	heap, err := controller.liveHeap(ctx)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%-24s %9.2f %9.2f %9.0f %9.0f %9.0f %9d %9.1f\n",
		p.name, took.Seconds(), after.cpu-before.cpu, after.writes-before.writes, after.reads-before.reads, after.git-before.git, controller.peak.Load()>>20, heap/(1<<20))
	return err
}
