package simulator

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	cli "github.com/appsetstatus/appsetstatus/internal/setclient"
)

// reading is what the sources told one rendering.
type reading struct {
	wish     wish
	clusters []string
	// commit is nil if Git failed.
	commit *commit
}

func (r *reading) rows() wanted {
	if r == nil {
		return wanted{incomplete: true}
	}
	return want(r.wish, r.clusters, r.commit)
}

// moment is the set and the clusters from some time on.
type moment struct {
	at       time.Time
	wish     wish
	clusters []string
}

type oracle struct {
	world       *world
	moments     []moment
	refreshedAt []time.Time

	// held says why each Application needs a confirmation, and confirmed has those that got one.
	held          map[string]string
	confirmed     map[string]bool
	confirmations map[string][]string
	// generatedAt is when a manager last had a reading with each name, and claims has each name with the rows that
	// had it in a complete one.
	generatedAt map[string]time.Time
	claims      map[[2]string]bool
	// knownSince is when each name was first generated or created, and healthyAt has the last version of the template
	// that it was healthy at.
	knownSince map[string]time.Time
	existed    map[string]bool
	healthyAt  map[string]int
	// mostAlive is the size of the set at its largest.
	mostAlive int
}

func newOracle(w *world) *oracle {
	return &oracle{
		world: w, held: map[string]string{}, confirmed: map[string]bool{}, confirmations: map[string][]string{},
		generatedAt: map[string]time.Time{}, claims: map[[2]string]bool{},
		knownSince: map[string]time.Time{}, existed: map[string]bool{}, healthyAt: map[string]int{},
	}
}

func (o *oracle) checkSync(string, release) {}

func (o *oracle) changed(k kind) {
	w := o.world
	if w.api.store[sets][setName] == nil {
		return
	}
	switch k {
	case applications:
		last := w.api.changes[k][len(w.api.changes[k])-1]
		before, _ := last.before.(*argo.Application)
		after, _ := last.after.(*argo.Application)
		switch {
		case after == nil:
			delete(o.held, last.name)
		case isOwned(after) && !isOwned(before):
			o.existed[last.name] = true
			o.mostAlive = max(o.mostAlive, len(w.api.owned()))
			o.knownSince[last.name] = cmp.Or(o.knownSince[last.name], w.now)
		}
		if isReady(after) {
			o.healthyAt[last.name] = max(o.healthyAt[last.name], versionOf(after))
		}
		return
	case sets, secrets:
		o.moments = append(o.moments, moment{w.now, w.wish, w.api.names(secrets)})
	}
	// What a replica has just written is what it now thinks. A hold that was shown must last.
	if names, _ := o.awaitingConfirmation(); w.running != nil && k == sets {
		w.tally[sawHold] += len(names)
		o.show(names)
		o.endConfirmations()
	}
}

// endConfirmations takes it from those that a stored status has as generated again. A pass that was cut short does not count.
func (o *oracle) endConfirmations() {
	if len(o.confirmed) == 0 {
		return
	}
	for _, entry := range o.world.api.status().Applications {
		if appsetstatus.FindCondition(entry.Conditions, appsetstatus.ResourcesApplied).State().IsTrue() && !entry.Retained() {
			delete(o.confirmed, entry.Name)
		}
	}
}

// show marks the holds of a stored status, unless the replica has meanwhile had a reading with the name.
func (o *oracle) show(names []string) {
	for _, name := range names {
		if leader := o.world.leader(); leader != nil && leader.term.used != nil && o.generatedAt[name].Before(leader.term.passBegan) && !o.confirmed[name] {
			o.held[name] = "its hold was shown"
		}
	}
}

func (o *oracle) awaitingConfirmation() (names []string, digest string) {
	if o.world.api.set().Status.HeldDeletions == nil && !o.world.api.reset {
		return nil, ""
	}
	set := cli.Set{Status: o.world.api.status()}
	for _, entry := range set.HeldDeletions() {
		names = append(names, entry.Name)
	}
	if held := set.Status.HeldDeletions; held != nil && held.Digest == appsetstatus.DeletionDigest(names) {
		return names, held.Digest
	}
	return nil, ""
}

// recordsAreLost says that no controller of ours can know any longer what it generated.
func (o *oracle) recordsAreLost() {
	clear(o.confirmed)
	o.world.deleted = nil
	for _, app := range o.world.api.owned() {
		o.held[app.Name] = "no record says that it was generated here"
	}
}

// passBegan ends the holds of what a manager now generates again.
func (o *oracle) passBegan(t *term) {
	rows := t.used.rows()
	for name, from := range rows.from {
		if !rows.incomplete {
			o.claims[[2]string{name, rowOf(from[0])}] = true
		}
	}
	if t.observing || !o.world.api.holdsLease(t.replica) {
		return
	}
	for name := range rows.from {
		delete(o.held, name)
		o.generatedAt[name] = o.world.now
		o.knownSince[name] = cmp.Or(o.knownSince[name], o.world.now)
	}
	o.takeConfirmations()
}

// takeConfirmations counts those that have no answer yet. One that has is used up.
func (o *oracle) takeConfirmations() {
	if o == nil {
		return // The history has another plot.
	}
	for _, open := range all[*request](&o.world.api.store, requests) {
		if open.Status.Result != "" {
			continue
		}
		for _, name := range o.confirmations[open.Spec.Deletions] {
			o.confirmed[name] = true
		}
	}
}

func rowOf(from string) string {
	row, _, _ := strings.Cut(from, "@")
	return row
}

// checkWriter is the rule of one writer.
func (w *world) checkWriter(t *term, k kind) {
	w.require(w.api.holdsLease(t.replica), "%s wrote without the lease", t.name)
	w.require(!t.observing || k != applications, "%s wrote an Application beside Argo CD's controller", t.name)
}

// checkDeletion is the rules on evidence and holds.
func (o *oracle) checkDeletion(t *term, name string) {
	w := o.world
	w.tally[sawDeletion]++
	w.require(isOwned(w.api.application(name)), "%s was deleted, and is not the set's", name)
	w.require(o.hadEvidence(t, name), "%s was deleted without evidence that it is unwanted", name)
	if o.confirmed[name] {
		w.deleted = nil
		return
	}
	w.require(o.held[name] == "", "%s was deleted without a confirmation, although %s", name, o.held[name])
	w.require(w.Since(o.generatedAt[name]) >= plan.SuccessorGrace, "%s was deleted before a successor could come", name)
	// The limit is the one that the set has now, or had when the request set out.
	var breaches []string
	auto := true
	for _, m := range o.momentsSince(t.passBegan) {
		breaches = append(breaches, o.beyondLimit(t, name, m.wish.limit))
		auto = auto && m.wish.limit == ""
	}
	w.require(slices.Contains(breaches, ""), "%s", breaches[0])
	if auto && w.api.crds == currentCRDs {
		w.deleted = append(w.deleted, w.now)
	}
}

func (o *oracle) momentsSince(since time.Time) []moment {
	first := slices.IndexFunc(o.moments, func(m moment) bool { return !m.at.Before(since) })
	if first < 0 {
		first = len(o.moments)
	}
	return o.moments[max(0, first-1):]
}

// hadEvidence reports whether the Application was unwanted beyond doubt by the set and the clusters at some moment of this
// pass, and by a commit that was the newest after the last thing that asked for a reading.
func (o *oracle) hadEvidence(t *term, name string) bool {
	w := o.world
	readAfter := t.passBegan.Add(-2 * time.Minute)
	for _, at := range o.refreshedAt {
		if at.Before(t.passBegan) {
			readAfter = at
		}
	}
	for i, m := range o.moments {
		if i > 0 && m.at.Before(t.passBegan) && m.at.After(readAfter) && want(o.moments[i-1].wish, o.moments[i-1].clusters, nil).has(name) {
			readAfter = m.at
		}
	}
	for _, m := range o.momentsSince(t.passBegan) {
		if !m.wish.deletes() || m.wish.dropped && !o.confirmed[name] && o.cameFromList(name) {
			continue
		}
		for j, c := range w.git.commits {
			if j+1 < len(w.git.commits) && w.git.commits[j+1].at.Before(readAfter) {
				continue
			}
			rows := want(m.wish, m.clusters, c)
			mayBeRenamed := rows.duplicates || slices.ContainsFunc(rows.names(), func(name string) bool { return !o.existed[name] })
			if leavesNothing := len(rows.from) == 0 && m.wish.limit == ""; leavesNothing && !o.confirmed[name] {
				continue
			}
			if !rows.has(name) && !rows.incomplete && (m.wish.eager || !mayBeRenamed) {
				return true
			}
		}
	}
	return false
}

// cameFromList reports whether no other generator has ever had the name.
func (o *oracle) cameFromList(name string) bool {
	name = strings.TrimPrefix(name, "new-")
	return name[0] == 'l' && !slices.ContainsFunc(o.world.git.commits, func(c *commit) bool {
		return slices.ContainsFunc(fileNames, func(path string) bool { return c.files[path].name == name })
	})
}

// beyondLimit counts the Applications that stopped being generated together with this one.
func (o *oracle) beyondLimit(t *term, name, limit string) (breach string) {
	w, stopped := o.world, o.generatedAt[name]
	number, percent := strings.CutSuffix(limit, "%")
	// The released CRDs cannot store what a share is of.
	if limit == "off" || (percent || limit == "") && w.api.crds == releasedCRDs {
		return ""
	}
	together, before := 0, 0
	for _, app := range w.api.owned() {
		if cached := t.cache.application(app.Name); cached != nil && o.generatedAt[app.Name].Equal(stopped) && !o.confirmed[app.Name] {
			together++
		}
	}
	for _, at := range o.knownSince {
		if !at.After(stopped) {
			before++
		}
	}
	var most int
	switch {
	case limit == "":
		before, most = o.mostAlive, max(2, o.mostAlive/2)
		for _, at := range w.deleted {
			if w.Since(at) < 10*time.Minute {
				w.tally[sawEarlierDeletion]++
				together++
			}
		}
	case percent:
		most = must(strconv.Atoi(number)) * before / 100
	default:
		most = must(strconv.Atoi(number))
	}
	return when(together > most, fmt.Sprintf("%s was deleted as one of %d in %d, beyond the limit of %q", name, together, before, limit))
}

// checkWrite is the rules on order, and on a failure that may hide a duplicate name.
func (o *oracle) checkWrite(t *term, before, after *argo.Application) {
	w, spec := o.world, specOf(after)
	if before != nil {
		o.checkOwnership(t, before, after)
	}
	if before != nil && rowOf(specOf(before).from()) != rowOf(spec.from()) {
		w.require(o.claims[[2]string{after.Name, rowOf(spec.from())}], "%s was overwritten from %s while a row was unknown", after.Name, spec.from())
	}
	if w.wish.waves && t.used.wish.waves && waveOf(after) == "1" && (before == nil || versionOf(before) != versionOf(after)) {
		for _, name := range t.used.wish.list {
			first := t.used.wish.prefix + name
			// A policy without updates never brings the first wave to a new version, nor does a release that was made under it.
			frozen := slices.ContainsFunc(o.moments, func(m moment) bool { return m.wish.version == spec.version() && !m.wish.updates() })
			version, wasHealthy := o.healthyAt[first]
			w.require(wasHealthy && (version >= spec.version() || frozen), "%s went out at version %d before %s was healthy at it", after.Name, spec.version(), first)
		}
	}
}

// readsReady is what a user is told. A refresh does not count: Argo CD's health check does not know of it.
func (o *oracle) readsReady() bool {
	w := o.world
	set := cli.Set{ObjectMeta: w.api.set().ObjectMeta, Status: w.api.status()}
	set.Annotations = nil
	var leases []coordinationv1.Lease
	for name, record := range w.api.leases {
		leases = append(leases, coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &record.HolderIdentity, RenewTime: &metav1.MicroTime{Time: record.RenewTime.Time}, LeaseDurationSeconds: new(int32(15)),
		}})
	}
	if w.leader() != nil {
		observed := appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.ConditionObserved).Message
		return observed == fmt.Sprint("generation ", set.Generation) && appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.Ready).State().IsTrue()
	}
	set.Liveness = set.LivenessAt(leases, w.now)
	phase, _ := set.Verdict()
	return phase == cli.Ready
}

// checkVerdict is the rule that Ready means now. It holds whenever the controller has had a moment's calm.
func (o *oracle) checkVerdict() {
	w := o.world
	// A leader that is cut off may have written a report, and not yet the set.
	if names, _ := o.awaitingConfirmation(); len(names) > 0 && !w.argo.managing && w.leader() != nil {
		stalled := appsetstatus.FindCondition(w.api.set().Status.Conditions, appsetstatus.ConditionStalled)
		w.require(stalled.State().IsTrue(), "%v need a confirmation, and the set is not stalled", names)
	}
	if !o.readsReady() {
		return
	}
	w.tally[sawReady]++
	leader := w.leader()
	if leader == nil {
		w.require(false, "the set reads Ready, and no controller maintains it")
		return
	}
	var names []string
	for _, entry := range w.api.status().Applications {
		awaitsSuccessor := entry.Cause().Reason == appsetstatus.ReasonWaitingForMove
		w.require(!awaitsSuccessor || entry.Deletion == nil || entry.Deletion.Hold == "", "the set reads Ready while %s is about to be held", entry.Name)
		if !entry.Retained() && !awaitsSuccessor {
			names = append(names, entry.Name)
		}
	}
	if read := leader.term.lastRead; read != nil && read.wish.label() == w.wish.label() {
		rows := read.rows()
		names = rows.names()
		w.require(!rows.incomplete && !rows.duplicates, "the set reads Ready while a row fails")
		for _, name := range names {
			app := w.api.application(name)
			w.require(isOwned(app) || w.argo.managing, "the set reads Ready before %s is its own", name)
			w.require(app != nil && (specOf(app).source() == w.wish.source(rows.from[name][0]) || !w.wish.updates()), "the set reads Ready before %s has its spec", name)
		}
	}
	for _, name := range names {
		w.require(isReady(w.api.application(name)), "the set reads Ready while %s is not", name)
	}
}

// finished reports whether the set is ready, with exactly the Applications that it asks for.
func (o *oracle) finished() bool {
	w := o.world
	return o.readsReady() && slices.Equal(w.api.names(applications), want(w.wish, w.api.names(secrets), w.git.head()).names())
}

func (o *oracle) describe() string {
	return fmt.Sprint(o.world.api.names(applications), " ", appsetstatus.FindCondition(o.world.api.set().Status.Conditions, appsetstatus.Ready).Message)
}
