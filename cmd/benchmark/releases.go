package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const (
	waveCount    = 3
	keptReleases = 10
)

// releases has the benchmark stand in for Argo CD, which deploys each wave once all of it has its pin.
func releases(annotations string) func(*fleet) []phase {
	return func(f *fleet) []phase {
		set := matrixSet{name: "fleet", annotations: syncWaves, templateAnnotations: `argocd.argoproj.io/sync-wave: "{{.metadata.labels.wave}}"` + annotations}
		allReady, number := f.counts("fleet", ready, f.size), 0
		letOut := func(ctx context.Context) error {
			number++
			return f.throughWaves(ctx, f.commits[len(f.commits)-1], func(wave int) error {
				return poll(ctx, f.shows("fleet", func(status *appsetstatus.Status) bool {
					return len(status.Waves) > wave && status.Waves[wave].Release >= number
				}))
			})
		}
		commit := func(version, readme int) action {
			return func(ctx context.Context) error {
				return cmp.Or(f.commitDirectories(version, readme), f.refresh(ctx, "fleet"), poll(ctx, f.refreshed))
			}
		}
		forNone := inTurn(commit(1, 1), letOut)
		if annotations != "" {
			forNone = commit(1, 1)
		}
		var whileRolledBack []action
		for version := range keptReleases {
			whileRolledBack = append(whileRolledBack, commit(version+2, 1))
		}
		return []phase{
			{"the first release", inTurn(f.applyMatrix(set), letOut), allReady},
			{"a release", inTurn(commit(1, 0), letOut), allReady},
			{"a commit for none", forNone, allReady},
			{name: "a rollback", act: f.rollBack},
			{name: "ten more commits", act: inTurn(whileRolledBack...)},
		}
	}
}

func inTurn(actions ...action) action {
	return func(ctx context.Context) (err error) {
		for i := 0; i < len(actions) && err == nil; i++ {
			err = actions[i](ctx)
		}
		return err
	}
}

// wave returns the numbers of its Applications.
func (f *fleet) wave(wave int) (members []int) {
	for n := range f.size {
		if n%f.clusters%waveCount == wave {
			members = append(members, n)
		}
	}
	return members
}

// throughWaves deploys each wave after it has been pinned.
func (f *fleet) throughWaves(ctx context.Context, commit string, pinned func(wave int) error) (err error) {
	for wave := 0; wave < waveCount && err == nil; wave++ {
		members := f.wave(wave)
		if err = pinned(wave); err == nil {
			err = inParallel(len(members), 8, func(i int) error { return f.markDeployed(ctx, members[i], commit) })
		}
	}
	return err
}

// rollBack returns with the controller's answer, which follows the writes.
func (f *fleet) rollBack(ctx context.Context) error {
	sets, err := setclient.NewClient(f.config)
	if err != nil {
		return err
	}
	set, err := sets.Get(ctx, setclient.Query{Namespace: namespace, Name: "fleet"})
	if err == nil {
		_, err = sets.Send(ctx, set, appsetstatus.RequestSpec{Action: appsetstatus.ActionRollBack, Release: 1}, patience)
	}
	return err
}

func (f *fleet) printReleases(ctx context.Context, out io.Writer) error {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(appsetstatus.GroupVersion.WithKind("ApplicationSetReleaseList"))
	if err := f.api.List(ctx, list, client.InNamespace(namespace)); err != nil || len(list.Items) == 0 {
		return err
	}
	var sizes []int
	bytes := 0
	for _, release := range list.Items {
		encoded, _ := release.MarshalJSON() // It came as JSON.
		sizes, bytes = append(sizes, len(encoded)), bytes+len(encoded)
	}
	_, err := fmt.Fprintf(out, "%d objects of releases take %d KiB, and the largest %d KiB.\n", len(sizes), bytes>>10, slices.Max(sizes)>>10)
	return err
}
