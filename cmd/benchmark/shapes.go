package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	perTeam       = 5
	shardCount    = 4
	healthChanges = 20
	syncWaves     = `appsetstatus.io/sync-waves: "true"`
)

type (
	action    = func(context.Context) error
	condition = wait.ConditionWithContextFunc
)

// phase is something that is done to the fleet, and how to tell that the controller has dealt with it.
type phase struct {
	name string
	act  action
	// done is nil if that is when act returns.
	done condition
}

// shape is one kind of installation.
type shape struct {
	about    string
	clusters int
	phases   func(*fleet) []phase
}

var shapes = map[string]shape{
	"one":      {"one set, of Git directories on 100 clusters", 100, oneSet},
	"bare":     {"the writes of one and of releases, made by a client that does nothing else", 100, bareClient},
	"fleet":    {"the same set on 1,000 clusters", 1000, wideFleet},
	"rollout":  {"20 changes of health in a set with sync waves", 100, rollout(syncWaves)},
	"lanes":    {"the same with a lane for each cluster", 100, rollout(syncWaves + ", appsetstatus.io/lanes: cluster")},
	"depends":  {"the same in a set that another of its size depends on", 100, dependency},
	"sets":     {"many sets of five Applications on one repository", 100, manySets("")},
	"teams":    {"the same sets with releases", 100, manySets(syncWaves)},
	"churn":    {"so many sets are made and deleted, a tenth at a time", 100, churn},
	"releases": {"releases through three waves, and a rollback", 100, releases("")},
	"paths":    {"the same with manifest-generate-paths", 100, releases(", argocd.argoproj.io/manifest-generate-paths: .")},
	"shards":   {"four sets of that size, under one controller and then under each of four shards", 100, shards},
}

func (f *fleet) creating(set matrixSet) phase {
	return phase{"create " + set.name, f.applyMatrix(set), f.counts(set.name, total, f.size)}
}

func (f *fleet) restarting(name string, flags ...string) phase {
	return phase{name, func(ctx context.Context) error { return f.controller.restart(ctx, flags...) }, f.controller.reconciled}
}

func oneSet(f *fleet) []phase {
	allReady := f.counts("fleet", ready, f.size)
	return []phase{
		{"create all", f.applyMatrix(matrixSet{name: "fleet"}), f.counts("fleet", total, f.size)},
		{"all become healthy", f.deploy, allReady},
		{"one cluster relabelled", f.relabel, f.relabelled},
		{"all compared again", f.compareAgain, allReady},
		{"one turns degraded", f.degradeOne, f.counts("fleet", failed, 1)},
		{"refresh with no change", func(ctx context.Context) error { return f.refresh(ctx, "fleet") }, f.refreshed},
		f.restarting("restart"),
	}
}

func wideFleet(f *fleet) []phase {
	return []phase{
		f.creating(matrixSet{name: "fleet"}),
		{"one cluster relabelled", f.relabel, f.relabelled},
		{"all become healthy", f.deploy, f.counts("fleet", ready, f.size)},
	}
}

func rollout(annotations string) func(*fleet) []phase {
	return func(f *fleet) []phase {
		wave := fmt.Sprintf(`argocd.argoproj.io/sync-wave: '{{if eq .path.basename "app-%04d"}}1{{else}}0{{end}}'`, f.perCluster()-1)
		return []phase{f.creating(matrixSet{name: "fleet", annotations: annotations, templateAnnotations: wave}), f.turningHealthy(f.commits[0])}
	}
}

func dependency(f *fleet) []phase {
	later := matrixSet{name: "later", prefix: "later-", annotations: "appsetstatus.io/depends-on: fleet"}
	return []phase{f.creating(matrixSet{name: "fleet"}), f.creating(later), f.turningHealthy("main")}
}

// turningHealthy takes the last of each cluster's first wave, so that no gate opens and few messages change.
func (f *fleet) turningHealthy(revision string) phase {
	return phase{name: fmt.Sprint(healthChanges, " turn healthy"), act: func(ctx context.Context) error {
		for n := range healthChanges {
			if err := f.markDeployed(ctx, (f.perCluster()-2)*f.clusters+n, revision); err != nil {
				return err
			}
			if err := poll(ctx, f.counts("fleet", ready, n+1)); err != nil {
				return err
			}
		}
		return nil
	}}
}

func manySets(annotations string) func(*fleet) []phase {
	return func(f *fleet) []phase {
		teams := f.size / perTeam
		afterCommit := func(files int, touch func(ctx context.Context, team string) error) action {
			return func(ctx context.Context) error {
				return errors.Join(f.commitTeams(files), inParallel(teams, 1, func(n int) error { return touch(ctx, teamName(n)) }))
			}
		}
		apply := func(ctx context.Context, team string) error { return f.applyTeam(ctx, team, annotations) }
		return []phase{
			{"create all", afterCommit(perTeam, apply), f.exist(f.size)},
			{"a new file for each", afterCommit(perTeam+1, f.refresh), f.exist(f.size + teams)},
			f.restarting("restart"),
		}
	}
}

// churn shows whether the heap grows with each set that has come and gone.
func churn(f *fleet) (phases []phase) {
	const rounds = 10
	const spec = `{project: default, destination: {name: in-cluster}, source: {repoURL: "https://git.example.com/shop"}}
  syncPolicy: {preserveResourcesOnDeletion: true}`
	each := f.size / rounds
	for round := range rounds {
		phases = append(phases, phase{fmt.Sprint((round+1)*each, " sets have gone"), func(ctx context.Context) error {
			err := inParallel(each, 4, func(n int) error {
				return f.apply(ctx, setManifest, teamName(round*each+n), "", "{list: {elements: [{}]}}", "name: "+teamName(round*each+n), spec)
			})
			if err = cmp.Or(err, poll(ctx, f.exist(each))); err != nil {
				return err
			}
			return errors.Join(f.api.DeleteAllOf(ctx, metadataOf("ApplicationSet", ""), client.InNamespace(namespace)),
				f.api.DeleteAllOf(ctx, metadataOf("Application", ""), client.InNamespace(namespace)))
		}, f.exist(0)})
	}
	return phases
}

func shards(f *fleet) (phases []phase) {
	phases = append(phases, phase{name: "no Application", act: func(context.Context) error { return nil }})
	for n := range shardCount {
		phases = append(phases, f.creating(matrixSet{name: teamName(n), prefix: teamName(n) + "-"}))
	}
	phases = append(phases, f.restarting("restart as one"))
	for n := range shardCount {
		phases = append(phases, f.restarting("restart as "+teamName(n), "--shard="+teamName(n), "--shard-selector=shard="+teamName(n)))
	}
	return phases
}
