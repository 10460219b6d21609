// Addonoperator is a small operator on kubebuilder-declarative-pattern, against which the health script for add-ons is
// tested. It is a module of its own, so that the product does not depend on that library.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/kubebuilder-declarative-pattern/pkg/patterns/addon/pkg/status"
	"sigs.k8s.io/kubebuilder-declarative-pattern/pkg/patterns/declarative"
)

const (
	operatorVersion = "1.0.0"
	// pollInterval stands in for watches on the manifests and on what they deploy.
	pollInterval = 500 * time.Millisecond
)

func main() {
	flags := flag.NewFlagSet("addonoperator", flag.ExitOnError)
	kubeconfig := flags.String("kubeconfig", "", "the `file` that names the cluster")
	namespace := flags.String("namespace", "", "the namespace whose Dashboards it serves")
	manifests := flags.String("manifests", "", "the `folder` with a VERSION.yaml for each version")
	statusBuilder := flags.String("status", "", "basic, basic-version-check, kstatus or kstatus-version-check")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	ctrllog.SetLogger(klog.Background())
	if err := run(*kubeconfig, *namespace, manifestFolder(*manifests), *statusBuilder); err != nil {
		log.Fatal(err)
	}
}

func run(kubeconfig, namespace string, manifests manifestFolder, statusBuilder string) error {
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(groupVersion, &Dashboard{}, &DashboardList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
	mgr, err := manager.New(config, manager.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"},
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
	})
	if err != nil {
		return err
	}
	reconciler := &declarative.Reconciler{}
	reporter, err := newStatus(statusBuilder, mgr.GetClient(), reconciler)
	if err != nil {
		return err
	}
	if err := reconciler.Init(mgr, &Dashboard{}, declarative.WithManifestController(manifests), declarative.WithStatus(reporter)); err != nil {
		return err
	}
	poll := func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		_, _ = reconciler.Reconcile(ctx, request) // It logs its errors, and the next poll tries again.
		return reconcile.Result{RequeueAfter: pollInterval}, nil
	}
	if err := builder.ControllerManagedBy(mgr).For(&Dashboard{}).Complete(reconcile.Func(poll)); err != nil {
		return err
	}
	return mgr.Start(signals.SetupSignalHandler())
}

// newStatus returns one of the library's three status builders, or its kstatus aggregator with its version check.
func newStatus(name string, c client.Client, reconciler *declarative.Reconciler) (declarative.Status, error) {
	switch name {
	case "basic":
		return status.NewBasic(c), nil //nolint:staticcheck // Operators still use it.
	case "basic-version-check":
		return status.NewBasicVersionChecks(c, operatorVersion)
	case "kstatus":
		return status.NewKstatusCheck(c, reconciler), nil
	case "kstatus-version-check":
		check, err := status.NewVersionCheck(c, operatorVersion)
		return &declarative.StatusBuilder{BuildStatusImpl: status.NewKstatusAgregator(c, reconciler), VersionCheckImpl: check}, err
	default:
		return nil, fmt.Errorf("no status builder is named %q", name)
	}
}

// manifestFolder has a manifest for each version.
type manifestFolder string

func (f manifestFolder) ResolveManifest(_ context.Context, object runtime.Object) (map[string]string, error) {
	name := object.(*Dashboard).Spec.Version + ".yaml"
	manifest, err := os.ReadFile(filepath.Join(string(f), name))
	return map[string]string{name: string(manifest)}, err
}
