package simulator

import (
	"bytes"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// checkWholePlan is the rule that the same state gives the same bytes: whatever the passes have revised or skipped, a
// whole plan finds nothing to write, and computes the same status.
func (w *world) checkWholePlan() {
	leader := w.leader()
	if leader == nil || w.breach != "" {
		return
	}
	t := leader.term
	if t.plannedVersion == w.api.version && w.Since(t.plannedAt) < 5*time.Second {
		return // It is still the same calm moment.
	}
	t.plannedVersion, t.plannedAt = w.api.version, w.now

	computed, encoded := maps.Clone(t.statuses), map[string][]byte{}
	for name, status := range computed {
		encoded[name] = encodeComputed(status)
	}
	writes, applicationWrites := w.api.writes, len(w.api.changes[applications])
	var pruned []byte
	if w.api.crds == releasedCRDs && w.api.store[sets][setName] != nil {
		pruned = encode(w.api.status())
	}

	t.forceWholePlans()

	if w.api.writes != writes {
		// After each write of a status, the next pass tries once more whether the released CRDs take the new fields.
		onlyTried := pruned != nil && applicationWrites == len(w.api.changes[applications]) && bytes.Equal(pruned, encode(w.api.status()))
		defer w.require(onlyTried, "a whole plan made %d writes that the passes before it had not", w.api.writes-writes) // A changed status says more.
	}
	for _, name := range slices.Sorted(maps.Keys(computed)) {
		if t.statuses[name] != computed[name] {
			w.tally[sawWholePlan]++
			now := encodeComputed(t.statuses[name])
			w.require(bytes.Equal(encoded[name], now), "a whole plan changed the status of %s from\n%s\nto\n%s", name, encoded[name], now)
		}
	}
}

// forceWholePlans stops the clock meanwhile, so that nothing else falls due.
func (t *term) forceWholePlans() {
	w, now := t.world, t.world.now
	t.reconciler.ApplicationsListed()
	for _, name := range w.api.names(sets) {
		if !t.polls(name) {
			t.enqueue(client.ObjectKey{Namespace: namespace, Name: name})
		}
	}
	for steps := 0; w.step(); steps++ {
		w.now = now
		w.require(steps < 5000, "the controller is busy without end")
	}
	w.now = now.Add(stepTime)
}

// polls reports whether a set has its next pass within about a second. One that waits for a successor does, and until
// then it need not notice that its wait is over.
func (t *term) polls(set string) bool {
	return slices.ContainsFunc(t.queue, func(item *queueItem) bool {
		return item.set == set && schedule.Reached(item.requeueAt, t.world.now.Add(1100*time.Millisecond))
	})
}

// encodeComputed leaves out what depends on when the publisher writes: the condition Verdict, and the times of the others.
func encodeComputed(computed *appsetstatus.Status) []byte {
	status := *computed
	status.Conditions = nil
	for _, condition := range computed.Conditions {
		if condition.Type != appsetstatus.ConditionVerdict {
			status.SetCondition(condition.Type, condition.State(), epoch)
		}
	}
	return must(json.Marshal(&status, json.Deterministic(true)))
}
