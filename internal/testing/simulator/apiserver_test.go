package simulator

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

type kind int

const (
	sets kind = iota
	applications
	secrets
	reports
	projects
	releases
	requests
	kinds
)

type (
	report        = appsetstatus.ApplicationSetReport
	storedRelease = appsetstatus.ApplicationSetRelease
	request       = appsetstatus.ApplicationSetRequest
)

// store has objects by kind and name. They never change, so that caches can share them.
type store [kinds]map[string]client.Object

func (s *store) set() *argo.ApplicationSet { return s.namedSet(setName) }

func (s *store) namedSet(name string) *argo.ApplicationSet {
	return s[sets][name].(*argo.ApplicationSet)
}

func (s *store) names(k kind) []string { return slices.Sorted(maps.Keys(s[k])) }

func (s *store) application(name string) *argo.Application {
	app, _ := s[applications][name].(*argo.Application)
	return app
}

func all[T client.Object](s *store, k kind) (objects []T) {
	for _, name := range s.names(k) {
		objects = append(objects, s[k][name].(T))
	}
	return objects
}

// change is an event of a watch.
type change struct {
	name          string
	before, after client.Object
	version       uint64
	at            time.Time
}

type crds string

const (
	currentCRDs crds = "current"
	// releasedCRDs prune the fields that the first release lacked.
	releasedCRDs crds = "released"
)

type apiServer struct {
	store
	world   *world
	version uint64
	changes [kinds][]change
	leases  map[string]resourcelock.LeaderElectionRecord
	// wishes has every version of the set, by its label.
	wishes map[string]wish
	crds   crds
	// reset says that the ApplicationSet CRD is Argo CD's own, which prunes all of our fields.
	reset bool
	// failing has the kinds whose requests may fail.
	failing []kind
	// writes counts the controller's attempts.
	writes int
}

func newAPIServer(w *world) *apiServer {
	a := &apiServer{world: w, leases: map[string]resourcelock.LeaderElectionRecord{}, wishes: map[string]wish{}}
	for k := range kinds {
		a.store[k] = map[string]client.Object{}
	}
	a.store[projects][projectName] = &argo.AppProject{}
	return a
}

// put stores a new version of an object, or deletes it for nil.
func (a *apiServer) put(k kind, name string, object client.Object) {
	a.version++
	a.changes[k] = append(a.changes[k], change{name, a.store[k][name], object, a.version, a.world.now})
	if object == nil {
		delete(a.store[k], name)
	} else {
		object.SetNamespace(namespace)
		object.SetName(name)
		object.SetResourceVersion(strconv.FormatUint(a.version, 10))
		if object.GetUID() == "" {
			object.SetUID(types.UID(fmt.Sprint(name, "#", a.version)))
		}
		a.store[k][name] = object
	}
	a.world.plot.changed(k)
}

func (a *apiServer) putCluster(name string) {
	a.put(secrets, name, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{argo.LabelSecretType: "cluster", "fleet": "yes"}},
		Data:       map[string][]byte{"name": []byte(name), "server": []byte("https://" + name)},
	})
}

func (a *apiServer) putSet(w wish) {
	a.wishes[w.label()] = w
	a.applySet(setName, w.spec(), w.annotate)
}

func (a *apiServer) applySet(name string, spec []byte, annotate func(map[string]string)) {
	a.editNamedSet(name, func(set *argo.ApplicationSet) {
		if !bytes.Equal(spec, set.Spec) {
			set.Spec = spec
			set.Generation++
		}
		annotate(set.Annotations)
	})
}

func (a *apiServer) editSet(edit func(*argo.ApplicationSet)) { a.editNamedSet(setName, edit) }

// editNamedSet creates a set that does not exist.
func (a *apiServer) editNamedSet(name string, edit func(*argo.ApplicationSet)) {
	var set argo.ApplicationSet
	if a.store[sets][name] != nil {
		set = *a.namedSet(name)
	}
	set.Annotations = maps.Collect(maps.All(set.Annotations))
	edit(&set)
	if a.reset {
		set.Status.Status = appsetstatus.Status{Conditions: set.Status.Conditions}
	} else if a.prune(&set.Status.Status); set.Status.ObservedGeneration == 0 {
		set.Status.ObservedGeneration = -1
	}
	a.put(sets, name, &set)
}

// prune drops what the CRDs do not know.
func (a *apiServer) prune(status *appsetstatus.Status) {
	if a.crds == releasedCRDs && status != nil {
		status.Controller, status.LastDeletions = nil, nil
		status.Applications = a.pruneEntries(status.Applications)
	}
}

func (a *apiServer) pruneEntries(entries []appsetstatus.Entry) []appsetstatus.Entry {
	entries = slices.Clone(entries)
	for i := 0; i < len(entries) && a.crds == releasedCRDs; i++ {
		entry := entries[i]
		entries[i] = appsetstatus.Entry{
			Name: entry.Name, Origin: entry.Origin, Conditions: entry.Conditions,
			Warnings: entry.Warnings, Rollout: entry.Rollout, Differences: entry.Differences,
		}
	}
	return entries
}

func (a *apiServer) editApplication(name string, edit func(*argo.Application)) {
	app := a.application(name).DeepCopy()
	edit(app)
	a.put(applications, name, app)
}

func (a *apiServer) deleteApplication(name string) {
	if len(a.application(name).Finalizers) == 0 {
		a.put(applications, name, nil)
	} else {
		a.editApplication(name, func(app *argo.Application) { app.DeletionTimestamp = &metav1.Time{Time: a.world.now} })
	}
}

// finishDeletion removes a set that is being deleted, once it has no finalizer.
func (a *apiServer) finishDeletion(name string) {
	if set := a.store[sets][name]; set != nil && set.GetDeletionTimestamp() != nil && len(set.GetFinalizers()) == 0 {
		a.world.note("%s is gone", name)
		a.put(sets, name, nil)
	}
}

// alive returns the Applications that are not being deleted.
func (a *apiServer) alive() []*argo.Application {
	return slices.DeleteFunc(all[*argo.Application](&a.store, applications), func(app *argo.Application) bool { return app.DeletionTimestamp != nil })
}

// status is the set's, joined with its reports.
func (a *apiServer) status() appsetstatus.Status { return a.statusOf(setName) }

func (a *apiServer) statusOf(set string) appsetstatus.Status {
	var stored []report
	for _, r := range all[*report](&a.store, reports) {
		if argo.OwnerName(r) == set {
			stored = append(stored, *r)
		}
	}
	return appsetstatus.Assemble(a.namedSet(set).Status.Status, stored)
}

const leaseDuration = 15 * time.Second

// holdsLease reports whether no other replica could have taken the lease.
func (a *apiServer) holdsLease(r *replica) bool {
	record := a.leases[r.term.leaseName]
	return record.HolderIdentity == r.identity() && record.LeaderTransitions == r.term.transitions && a.world.Since(record.RenewTime.Time) < leaseDuration
}
