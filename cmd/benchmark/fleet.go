package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

const relabelledCluster = 7

const clusterManifest = `
apiVersion: v1
kind: Secret
metadata: {name: cluster-%03[1]d, labels: {argocd.argoproj.io/secret-type: cluster, tier: %[2]s, wave: "%[3]d"}}
stringData: {name: cluster-%03[1]d, server: "https://cluster-%03[1]d.example.com"}
`

// fleet is what is measured: Applications that are spread evenly over clusters.
type fleet struct {
	api            client.Client
	config         *rest.Config
	git            *gitserver.Server
	repoURL        string
	size, clusters int
	controller     *process
	// commits are those of the directories, oldest first.
	commits []string
}

func (f *fleet) addClusters(ctx context.Context) error {
	return inParallel(f.clusters, 8, func(n int) error { return f.apply(ctx, clusterManifest, n, "a", n%waveCount) })
}

func (f *fleet) perCluster() int { return f.size / f.clusters }

func (f *fleet) apply(ctx context.Context, manifest string, args ...any) error {
	return sandbox.ApplyYAML(ctx, f.api, namespace, fmt.Sprintf(manifest, args...))
}

// deploy gives each Application a status of the size that Argo CD would: 20 resources and 10 past syncs.
func (f *fleet) deploy(ctx context.Context) error {
	return inParallel(f.size, 8, func(n int) error { return f.markDeployed(ctx, n, "main") })
}

// name and spec are those of the nth Application of a matrix.
func (f *fleet) name(n int) string { return applicationName(n/f.clusters, n%f.clusters) }

func (f *fleet) spec(n int, revision string) ([]byte, error) {
	directory, cluster := fmt.Sprintf("app-%04d", n/f.clusters), fmt.Sprintf("cluster-%03d", n%f.clusters)
	return yaml.YAMLToJSON(fmt.Appendf(nil, applicationSpec, f.repoURL, directory, cluster, "https://"+cluster+".example.com", revision))
}

func (f *fleet) markDeployed(ctx context.Context, n int, revision string) error {
	repeat := func(item string, count int) string { return strings.Repeat(item+",", count-1) + item }
	resources := repeat(`{"group":"apps","version":"v1","kind":"Deployment","namespace":"shop","name":"service","status":"Synced"}`, 20)
	spec, err := f.spec(n, revision)
	if err != nil {
		return err
	}
	return f.patchStatus(ctx, f.name(n), `{"health":{"status":"Healthy"},"reconciledAt":%[1]q,
		"sync":{"status":"Synced","revision":%[5]q,"comparedTo":%[2]s},"resources":[%[3]s],"history":[%[4]s],
		"operationState":{"phase":"Succeeded","startedAt":%[1]q,"finishedAt":%[1]q,"operation":{"sync":{}},"syncResult":{"revision":%[5]q,"resources":[%[3]s]}}}`,
		now(), spec, resources, repeat(string(spec), 10), revision)
}

// compareAgain does what Argo CD does to every Application every few minutes, when nothing has changed.
func (f *fleet) compareAgain(ctx context.Context) error {
	return inParallel(f.size, 8, func(n int) error {
		return f.patchStatus(ctx, f.name(n), `{"reconciledAt":%q}`, now())
	})
}

func inParallel(count, atOnce int, do func(n int) error) error {
	var group errgroup.Group
	group.SetLimit(atOnce)
	for n := range count {
		group.Go(func() error { return do(n) })
	}
	return group.Wait()
}

func (f *fleet) patchStatus(ctx context.Context, name, status string, args ...any) error {
	patch := fmt.Appendf(nil, `{"status":%s}`, fmt.Sprintf(status, args...))
	return f.api.Patch(ctx, metadataOf("Application", name), client.RawPatch(types.MergePatchType, patch))
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func applicationName(directory, cluster int) string {
	return fmt.Sprintf("app-%04d-cluster-%03d", directory, cluster)
}

func (f *fleet) degradeOne(ctx context.Context) error {
	return f.patchStatus(ctx, applicationName(f.perCluster()-1, f.clusters-1), `{"health":{"status":"Degraded"}}`)
}

func (f *fleet) relabel(ctx context.Context) error {
	return f.apply(ctx, clusterManifest, relabelledCluster, "b", relabelledCluster%waveCount)
}

func (f *fleet) relabelled(ctx context.Context) (bool, error) {
	for n := f.perCluster() - 1; n >= 0; n-- {
		app := metadataOf("Application", applicationName(n, relabelledCluster))
		if err := f.api.Get(ctx, client.ObjectKeyFromObject(app), app); err != nil || app.Labels["tier"] != "b" {
			return false, err
		}
	}
	return true, nil
}

func (f *fleet) refresh(ctx context.Context, set string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, argo.AnnotationSetRefresh)
	return f.api.Patch(ctx, metadataOf("ApplicationSet", set), client.RawPatch(types.MergePatchType, patch))
}

func (f *fleet) refreshed(ctx context.Context) (bool, error) {
	set := metadataOf("ApplicationSet", "fleet")
	err := f.api.Get(ctx, client.ObjectKeyFromObject(set), set)
	return set.Annotations[argo.AnnotationSetRefresh] == "", err
}

// shows waits for a status of a set. Reading a large one at each poll would take a core from what is measured.
func (f *fleet) shows(name string, check func(*appsetstatus.Status) bool) condition {
	var set argo.ApplicationSet
	return func(ctx context.Context) (bool, error) {
		latest := metadataOf("ApplicationSet", name)
		key := client.ObjectKeyFromObject(latest)
		err := f.api.Get(ctx, key, latest, &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: "0"}})
		if err == nil && latest.ResourceVersion != set.ResourceVersion {
			set = argo.ApplicationSet{}
			err = f.api.Get(ctx, key, &set)
		}
		return check(&set.Status.Status), client.IgnoreNotFound(err)
	}
}

// counts waits until so many Applications of a set are in the state that count picks from its summary.
func (f *fleet) counts(name string, count func(appsetstatus.Summary) int, want int) condition {
	return f.shows(name, func(status *appsetstatus.Status) bool { return count(status.Summary) == want })
}

func total(s appsetstatus.Summary) int  { return s.Total }
func ready(s appsetstatus.Summary) int  { return s.Ready }
func failed(s appsetstatus.Summary) int { return s.Failed }

// exist waits until there are so many Applications.
func (f *fleet) exist(want int) condition {
	return func(ctx context.Context) (bool, error) {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(argo.GroupVersion.WithKind("ApplicationList"))
		err := f.api.List(ctx, page, client.InNamespace(namespace), client.Limit(1))
		return len(page.Items)+int(ptr.Deref(page.RemainingItemCount, 0)) == want, err
	}
}

func metadataOf(kind, name string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	object.SetGroupVersionKind(argo.GroupVersion.WithKind(kind))
	return object
}
