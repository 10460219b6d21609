package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// bareWrites is as many as the controller has under way.
const bareWrites = 100

// bareApplication is one of the shape "one". Its owner does not exist, and nothing collects it.
const bareApplication = `
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: %s
  labels: {tier: a}
  finalizers: [resources-finalizer.argocd.argoproj.io]
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: fleet, uid: 00000000-0000-0000-0000-000000000000, controller: true, blockOwnerDeletion: true}
spec: %s
`

// bareClient shows what the API server allows. It decodes no reply and writes no status.
func bareClient(f *fleet) []phase {
	var api rest.Interface
	var bodies [][]byte
	send := func(ctx context.Context, request *rest.Request) error {
		return request.Prefix("apis", argo.GroupVersion.String()).Namespace(namespace).Resource("applications").Do(ctx).Error()
	}
	prepare := func(context.Context) (err error) {
		f.controller.stop()
		if bodies, err = f.bareApplications(); err == nil {
			api, err = newBareAPI(f.config)
		}
		return err
	}
	create := func(ctx context.Context) error {
		return inParallel(f.size, bareWrites, func(n int) error { return send(ctx, api.Post().Body(bodies[n])) })
	}
	relabel := func(ctx context.Context) error {
		return inParallel(f.perCluster(), bareWrites, func(n int) error {
			return send(ctx, api.Patch(types.MergePatchType).Name(applicationName(n, relabelledCluster)).Body([]byte(`{"metadata":{"labels":{"tier":"b"}}}`)))
		})
	}
	pin := func(ctx context.Context, members []int, commit string) error {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"appsetstatus.io/release":%q}},"spec":{"source":{"targetRevision":%[1]q}}}`, commit)
		return inParallel(len(members), bareWrites, func(i int) error {
			return send(ctx, api.Patch(types.MergePatchType).Name(f.name(members[i])).Body(patch))
		})
	}
	release := func(ctx context.Context) error {
		return f.throughWaves(ctx, strings.Repeat("b", 40), func(wave int) error { return pin(ctx, f.wave(wave), strings.Repeat("b", 40)) })
	}
	rollBack := func(ctx context.Context) error {
		return pin(ctx, slices.Concat(f.wave(0), f.wave(1), f.wave(2)), f.commits[0])
	}
	return []phase{
		{name: "prepare", act: prepare},
		{name: "create all", act: create},
		{name: "all become healthy", act: f.deploy},
		{"one cluster relabelled", relabel, f.relabelled},
		{name: "a release", act: release},
		{name: "a rollback", act: rollBack},
	}
}

func (f *fleet) bareApplications() (bodies [][]byte, err error) {
	bodies = make([][]byte, f.size)
	for n := 0; n < f.size && err == nil; n++ {
		var spec []byte
		if spec, err = f.spec(n, "main"); err == nil {
			bodies[n], err = yaml.YAMLToJSON(fmt.Appendf(nil, bareApplication, f.name(n), spec))
		}
	}
	return bodies, err
}

// newBareAPI has a connection for each request, as the controller has for a long batch.
func newBareAPI(config *rest.Config) (rest.Interface, error) {
	config = dynamic.ConfigFor(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	config.NextProtos = []string{"http/1.1"}
	config.Wrap(func(base http.RoundTripper) http.RoundTripper {
		pool := base.(*http.Transport).Clone()
		pool.MaxIdleConnsPerHost = bareWrites
		return pool
	})
	return rest.UnversionedRESTClientFor(config)
}
