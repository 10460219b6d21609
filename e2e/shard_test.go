package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

var kindShardLease = coordinationv1.SchemeGroupVersion.WithKind("Lease")

func TestAnApplicationMovesToASetOfAnotherShard(t *testing.T) {
	w := newWorld(t)
	const giver = `metadata: {labels: {shard: west}}`
	const taker = `
metadata: {name: taker, labels: {shard: east}}
spec: {template: {metadata: {annotations: {appsetstatus.io/moved-from: "{{.from}}"}}}}`
	for _, name := range []string{"east", "west"} {
		w.startController(func(c *controllerSetup) { c.Shard, c.ShardSelector = name, "shard="+name })
	}
	w.makeDemoReady([]string{"web", "api"}, giver)
	uid := w.applicationUIDs()["web"]

	w.applyDemo(demoList(`{name: api, team: web, from: ""}`), taker)
	w.waitForReasons("taker", demoReasons{"api": "OwnedByOther"})

	w.applyDemo(demoList(`{name: web, team: web, from: demo/web}`, `{name: renamed, team: web, from: demo/api}`), taker)
	w.waitForReasons("taker", demoReasons{"web": "WaitingForDependency", "renamed": "WaitingForDependency"})
	w.applyDemo(demoList(), giver)
	w.waitForApplications("web", "renamed")
	w.markHealthy("web", "renamed")
	w.waitForPhase("taker", setclient.Ready)
	assert.Equal(t, uid, w.applicationUIDs()["web"])
}

func TestShardsServeTheirOwnSetsAndHandThemOverUnchanged(t *testing.T) {
	w := newWorld(t)
	shards := map[string]*runningController{}
	moveTo := func(shard, set string) { w.patch(kindSet, set, `metadata: {labels: {shard: `+shard+`}}`) }
	w.apply(fleetSet("nobodys", fleetList(1)))
	for _, name := range []string{"east", "west"} {
		shards[name] = w.startController(func(c *controllerSetup) { c.Shard, c.ShardSelector = name, "shard="+name })
		w.apply(fleetSet(name, fleetList(2)))
		moveTo(name, name)
	}
	w.waitForApplications("east-00000", "east-00001", "west-00000", "west-00001")
	w.markFleetHealthy(w.list(kindApplication))
	for name, shard := range shards {
		w.waitForPhase(name, setclient.Ready)
		assert.NotEmpty(t, stringAt(w.get(kindShardLease, name+".manage.appsetstatus.io"), "spec.holderIdentity"))
		assert.Contains(t, fmt.Sprint(shard.writes()), "/applicationsets/"+name)
	}
	assert.NotContains(t, fmt.Sprint(shards["east"].writes()), "/west")
	assert.NotContains(t, fmt.Sprint(shards["west"].writes()), "/east")

	before, status := w.list(kindApplication), w.set("east").Status
	for _, move := range [][2]string{{"east", "west"}, {"west", "east"}} {
		left := shards[move[0]]
		written := left.writes()
		moveTo(move[1], "east")
		w.refreshSet("east")
		status.Controller = &appsetstatus.Controller{LeaseNamespace: w.namespace, LeaseName: move[1] + ".manage.appsetstatus.io", Selector: "shard=" + move[1]}
		assert.Equal(t, status, w.waitForObserved("east").Status)
		assert.Equal(t, before, w.list(kindApplication))
		assert.Equal(t, written, left.writes(), "the shard that the set left")
	}

	moveTo("west", "east")
	shards["east"].stop()
	w.apply(fleetSet("east", fleetList(1)))
	w.waitForApplications("east-00000", "west-00000", "west-00001")
}
