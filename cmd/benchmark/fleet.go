package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/sandbox"
)

const (
	clusters          = 100
	annotationRefresh = "argocd.argoproj.io/application-set-refresh"
)

const clusterManifest = `
apiVersion: v1
kind: Secret
metadata: {name: cluster-%03[1]d, labels: {argocd.argoproj.io/secret-type: cluster, tier: %[2]s}}
stringData: {name: cluster-%03[1]d, server: "https://cluster-%03[1]d.example.com"}
`

const setManifest = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: fleet}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - matrix:
        generators:
          - git: {repoURL: %[1]q, revision: main, directories: [{path: apps/*}]}
          - clusters: {selector: {matchLabels: {argocd.argoproj.io/secret-type: cluster}}}
  template:
    metadata: {name: "{{.path.basename}}-{{.name}}", labels: {tier: "{{.metadata.labels.tier}}"}}
    spec:
      project: default
      source:
        repoURL: %[1]q
        targetRevision: main
        path: "{{.path.path}}"
        helm: {releaseName: "{{.path.basename}}", valueFiles: [values.yaml, "values-{{.name | lower}}.yaml"]}
      destination: {server: "{{.server}}", namespace: "{{.path.basename}}"}
      syncPolicy: {automated: {prune: true}}
`

var argoVersion = schema.GroupVersion{Group: "argoproj.io", Version: "v1alpha1"}

// fleet is the set that is measured.
type fleet struct {
	api     client.Client
	size    int
	repoURL string
}

func (f *fleet) prepare(ctx context.Context, git *gitserver.Server) error {
	files := map[string][]byte{}
	for n := range f.size / clusters {
		files[fmt.Sprintf("apps/app-%04d/values.yaml", n)] = []byte("{}\n")
	}
	if _, err := git.Commit("fleet", "main", files); err != nil {
		return err
	}
	if err := sandbox.CreateHome(ctx, f.api, namespace); err != nil {
		return err
	}
	for n := range clusters {
		if err := f.apply(ctx, clusterManifest, n, "a"); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) apply(ctx context.Context, manifest string, args ...any) error {
	return sandbox.ApplyYAML(ctx, f.api, namespace, fmt.Sprintf(manifest, args...))
}

func (f *fleet) create(ctx context.Context) error { return f.apply(ctx, setManifest, f.repoURL) }

func (f *fleet) created(ctx context.Context) (bool, error) {
	total, err := f.summary(ctx, "total")
	return total == f.size, err
}

// deploy gives each Application a status of the size that Argo CD would: 20 resources and 10 past syncs.
func (f *fleet) deploy(ctx context.Context) error {
	apps := &unstructured.UnstructuredList{}
	apps.SetGroupVersionKind(argoVersion.WithKind("ApplicationList"))
	if err := f.api.List(ctx, apps, client.InNamespace(namespace)); err != nil {
		return err
	}
	repeat := func(item string, count int) string { return strings.Repeat(item+",", count-1) + item }
	resources := repeat(`{"group":"apps","version":"v1","kind":"Deployment","namespace":"shop","name":"service","status":"Synced"}`, 20)
	return f.forEach(func(n int) error {
		app := &apps.Items[n]
		spec, err := json.Marshal(app.Object["spec"])
		if err != nil {
			return err
		}
		return f.patchStatus(ctx, app.GetName(), `{"health":{"status":"Healthy"},"reconciledAt":%[1]q,
			"sync":{"status":"Synced","revision":"r","comparedTo":%[2]s},"resources":[%[3]s],"history":[%[4]s],
			"operationState":{"phase":"Succeeded","startedAt":%[1]q,"finishedAt":%[1]q,"operation":{"sync":{}},"syncResult":{"revision":"r","resources":[%[3]s]}}}`,
			now(), spec, resources, repeat(string(spec), 10))
	})
}

// compareAgain does what Argo CD does to every Application every few minutes, when nothing has changed.
func (f *fleet) compareAgain(ctx context.Context) error {
	return f.forEach(func(n int) error {
		return f.patchStatus(ctx, applicationName(n/clusters, n%clusters), `{"reconciledAt":%q}`, now())
	})
}

func (f *fleet) forEach(do func(n int) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for n := range f.size {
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
	return f.patchStatus(ctx, applicationName(f.size/clusters-1, clusters-1), `{"health":{"status":"Degraded"}}`)
}

func (f *fleet) oneFailed(ctx context.Context) (bool, error) {
	failed, err := f.summary(ctx, "failed")
	return failed == 1, err
}

func (f *fleet) allReady(ctx context.Context) (bool, error) {
	ready, err := f.summary(ctx, "ready")
	return ready == f.size, err
}

func (f *fleet) relabel(ctx context.Context) error { return f.apply(ctx, clusterManifest, 7, "b") }

func (f *fleet) relabelled(ctx context.Context) (bool, error) {
	for n := f.size/clusters - 1; n >= 0; n-- {
		app := metadataOf("Application", applicationName(n, 7))
		if err := f.api.Get(ctx, client.ObjectKeyFromObject(app), app); err != nil || app.Labels["tier"] != "b" {
			return false, err
		}
	}
	return true, nil
}

func (f *fleet) refresh(ctx context.Context) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, annotationRefresh)
	return f.api.Patch(ctx, metadataOf("ApplicationSet", "fleet"), client.RawPatch(types.MergePatchType, patch))
}

func (f *fleet) refreshed(ctx context.Context) (bool, error) {
	set := metadataOf("ApplicationSet", "fleet")
	err := f.api.Get(ctx, client.ObjectKeyFromObject(set), set)
	return set.Annotations[annotationRefresh] == "", err
}

func (f *fleet) set(ctx context.Context) (*unstructured.Unstructured, error) {
	set := &unstructured.Unstructured{}
	set.SetGroupVersionKind(argoVersion.WithKind("ApplicationSet"))
	return set, f.api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "fleet"}, set)
}

func (f *fleet) summary(ctx context.Context, field string) (int, error) {
	set, err := f.set(ctx)
	if err != nil {
		return 0, err
	}
	count, _, err := unstructured.NestedInt64(set.Object, "status", "summary", field)
	return int(count), err
}

func (f *fleet) setBytes(ctx context.Context) (int, error) {
	set, err := f.set(ctx)
	if err != nil {
		return 0, err
	}
	encoded, err := set.MarshalJSON()
	return len(encoded), err
}

func metadataOf(kind, name string) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	object.SetGroupVersionKind(argoVersion.WithKind(kind))
	return object
}
