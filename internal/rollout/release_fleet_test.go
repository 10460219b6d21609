package rollout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// fleet is a set with releases that follows one branch, with an Argo CD that compares and syncs in one step.
type fleet struct {
	t        *testing.T
	strategy Strategy
	Input
	services []*service
	head     int
	last     Decision
	// syncs has those since it was last cleared.
	syncs []string
}

// service is one Application of a fleet.
type service struct {
	Member
	// changes has the commits that changed its manifests, and deployed the one of those that it runs.
	changes  []version
	deployed version
	// health is by such a commit, where it is not Healthy.
	health map[version]string
	// unwatched says that Argo CD does nothing for it.
	unwatched bool
}

func specOf(path string) json.RawMessage {
	return fmt.Appendf(nil, `{"source":{"path":%q,"repoURL":%q,"targetRevision":"main"},"syncPolicy":{"automated":{}}}`, path, branches[0].RepoURL)
}

func serviceIn(name string, group int, options ...option) *service {
	s := &service{changes: []version{1}, health: map[version]string{}}
	s.Member = Member{Name: name, Rendered: &argo.Application{ObjectMeta: placed(name, group), Spec: specOf(name)}}
	for _, apply := range options {
		apply(&s.Member)
	}
	return s
}

func annotated(key, value string) option {
	return func(m *Member) {
		m.Rendered = m.Rendered.DeepCopy()
		m.Rendered.Annotations[key] = value
	}
}

var (
	soaks         = annotated(appsetstatus.AnnotationSoak, "10m")
	needsApproval = annotated(appsetstatus.AnnotationApproval, "required")
	smokeTested   = annotated(appsetstatus.AnnotationGates, "smoke")
)

func newFleet(t *testing.T, strategy Strategy, services ...*service) *fleet {
	return &fleet{t: t, strategy: strategy.WithReleases(), services: services, head: 1, Input: Input{Now: epoch, CanUpdate: true, Cache: &Cache{}}}
}

// released returns a fleet that has finished release 1, which is at commit 1.
func released(t *testing.T, strategy Strategy, services ...*service) *fleet {
	f := newFleet(t, strategy, services...)
	f.run()
	f.judge(1, appsetstatus.GatePassed)
	for _, s := range services {
		f.approve(s, 1)
	}
	for range services {
		f.run()
		f.Now = f.Now.Add(time.Hour)
	}
	f.run()
	require.Equal(t, 1, f.last.Finished, f.state())
	f.syncs, f.Grants = nil, nil
	return f
}

func (f *fleet) commit(touched ...*service) *fleet {
	f.head++
	for _, s := range touched {
		s.changes = append(s.changes, f.head)
	}
	return f
}

func (f *fleet) commitToAll() *fleet { return f.commit(f.services...) }

func (f *fleet) after(wait time.Duration) *fleet {
	f.Now = f.Now.Add(wait)
	return f
}

func (f *fleet) approve(s *service, number int) *fleet {
	id := f.History[f.History.Index(number)].Versions[s.Name].ApprovalID(s.Name)
	f.Grants = append(f.Grants, Grant{Releases: []string{id}, By: "oncall", At: metav1.NewTime(f.Now)})
	return f
}

func (f *fleet) judge(number int, verdict appsetstatus.GateVerdict) *fleet {
	f.Verdicts = append(f.Verdicts, Verdict{appsetstatus.Gate{Name: "smoke", Verdict: verdict}, number})
	return f
}

// shows runs until nothing is left to do, and checks the state.
func (f *fleet) shows(want string, why ...any) {
	f.t.Helper()
	f.run()
	require.Equal(f.t, want, f.state(), why...)
}

// state has the commit whose manifests each Application runs, or 0, with what it waits for.
func (f *fleet) state() string {
	var words []string
	for i, s := range f.services {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s@%d:%s", s.Name, s.deployed, f.last.Members[i].Waiting.Reason), ":"))
	}
	return strings.Join(words, " ")
}

func (f *fleet) run() {
	f.t.Helper()
	for range 100 {
		before := string(encode(f.services))
		f.reconcile()
		for _, s := range f.services {
			f.compareAndSync(s)
		}
		if before == string(encode(f.services)) {
			return
		}
	}
	require.Fail(f.t, "the rollout never comes to rest", "%s", encode(f.services))
}

func (f *fleet) cutRelease() {
	draft := release.Draft{Contents: map[string]release.Content{}}
	for _, s := range f.services {
		if s.Live != nil {
			draft.Given = max(draft.Given, release.NumberOf(s.Live.Pinning().Release))
		}
		if s.Failed || s.Unresolved.Status != "" {
			draft.Failed = append(draft.Failed, s.Name)
			continue
		}
		prepared, err := f.strategy.Prepare(s.Rendered)
		require.NoError(f.t, err)
		draft.Contents[s.Name] = release.Content{
			Spec: f.strategy.ReleaseSpec(s.Rendered, prepared), Pins: argo.Pins{{Reference: branches[0], Revision: strconv.Itoa(f.head)}},
		}
	}
	if next := f.History.Next(draft, f.Now); next != nil {
		f.History = append(f.History, next)
	}
}

// reconcile also checks that a restart would change nothing about the decision.
func (f *fleet) reconcile() {
	f.cutRelease()
	in := f.Input
	for _, s := range f.services {
		s.Ready = readiness.Rule{}.Judge(s.Live)
		in.Members = append(in.Members, s.Member)
	}
	f.last, in.Cache = f.strategy.Decide(in), nil
	require.JSONEq(f.t, string(encode(f.strategy.Decide(in))), string(encode(f.last)))
	for i, s := range f.services {
		decided := f.last.Members[i]
		require.Nil(f.t, decided.Operation, "only Argo CD syncs a release")
		s.Previous = decode[*appsetstatus.Rollout](encode(decided.Rollout))
		if decided.Target != nil && !decided.HoldWrite && !s.Failed {
			s.write(decided.Target)
		}
	}
}

func (s *service) write(target *Target) {
	app := &argo.Application{ObjectMeta: placed(s.Name, *cmp.Or(s.Previous.Wave, new(0)))}
	if s.Live != nil {
		app.Status = s.Live.Status
	}
	var annotations map[string]string
	app.Spec, annotations = target.Pinning.Over(target.Spec)
	maps.Copy(app.Annotations, annotations)
	if target.Stop != "" && app.SyncPolicy().IsAutomated() {
		app.Annotations[appsetstatus.AnnotationAutomatedSync] = *app.StopSwitch(target.Stop).Mark
		app.Spec, _ = jsonpatch.MergePatch(app.Spec, []byte(automatedOff))
	}
	s.Live, s.Adopted = app, false
}

func (f *fleet) compareAndSync(s *service) {
	if s.Live == nil || s.unwatched {
		return
	}
	app, commit := s.Live.DeepCopy(), f.head
	source := decode[simSpec](app.Spec).Source
	if pin := argo.SourcesOf(app.Spec).List[0].TargetRevision; pin != "main" {
		commit = number(pin)
	}
	app.Status.Sync = argo.SyncStatus{Status: "Synced", Revision: strconv.Itoa(commit), ComparedTo: encode(simSpec{Source: source})}
	switch wanted := asOf(s.changes, commit); {
	case wanted == s.deployed:
	case app.SyncPolicy().IsAutomated():
		f.Now, s.deployed = f.Now.Add(time.Second), wanted
		f.syncs = append(f.syncs, fmt.Sprint(s.Name, "@", commit))
		now := new(metav1.NewTime(f.Now))
		app.Status.OperationState = &argo.OperationState{
			Phase: "Succeeded", StartedAt: now, FinishedAt: now, SyncResult: &argo.SyncResult{Revision: strconv.Itoa(commit), Source: source},
		}
	default:
		app.Status.Sync.Status = "OutOfSync"
	}
	if health := cmp.Or(s.health[s.deployed], "Healthy"); health != app.Status.Health.Status {
		app.Status.Health = argo.Health{Status: health, LastTransitionTime: f.Now.UTC().Format(time.RFC3339)}
	}
	app.Status.ReconciledAt, s.Live = new(metav1.NewTime(f.Now)), app
}

// deployUnpinned makes the Applications as they are before the set has releases.
func (f *fleet) deployUnpinned() {
	for _, s := range f.services {
		s.Live = s.Rendered.DeepCopy()
		f.compareAndSync(s)
	}
	f.syncs = nil
}

func (f *fleet) decisionOn(s *service) MemberDecision {
	return f.last.Members[slices.Index(f.services, s)]
}

func (s *service) pin() string { return argo.SourcesOf(s.Live.Spec).List[0].TargetRevision }
