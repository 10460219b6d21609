package failureevents

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
)

// fixture has one set in the namespace tenant. The projects a and b admit it, and closed does not.
type fixture struct {
	t       *testing.T
	api     client.Client
	clock   *clocktesting.FakePassiveClock
	set     *argo.ApplicationSet
	live    map[string]*argo.Application
	writer  *Writer
	writes  int
	listErr error
}

func newFixture(t *testing.T) *fixture {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), argo.AddToScheme(scheme)))
	f := &fixture{t: t, clock: clocktesting.NewFakePassiveClock(time.Unix(1_800_000_000, 0)), live: map[string]*argo.Application{}}
	f.set = &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: "shop", UID: "of-shop"}}
	project := func(name string, admits ...string) *argo.AppProject {
		return &argo.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name, UID: types.UID(name)}, Spec: argo.ProjectSpec{SourceNamespaces: admits}}
	}
	f.api = fake.NewClientBuilder().WithScheme(scheme).WithObjects(f.set, project("a", "tenant"), project("b", "tenant"), project("closed")).
		WithInterceptorFuncs(interceptor.Funcs{
			Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
				f.writes++
				return c.Create(ctx, object, options...)
			},
			Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
				f.writes++
				return c.Patch(ctx, object, patch, options...)
			},
			List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
				if f.listErr != nil {
					return f.listErr
				}
				return c.List(ctx, list, options...)
			},
		}).Build()
	f.restart()
	return f
}

func (f *fixture) restart() {
	f.writer = New(Options{
		Cache: f.api, API: f.api, Installation: argo.Installation{Reader: f.api, Namespace: "argocd"}, Clock: f.clock,
		Application: func(_, name string) *argo.Application { return f.live[name] }, Selects: func(metav1.Object) bool { return true },
	})
	f.writer.limiter.SetLimit(rate.Inf)
	f.t.Cleanup(f.writer.queue.ShutDown)
}

func (f *fixture) deploy(name, project, owner string) {
	f.live[name] = &argo.Application{
		ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: name, UID: types.UID(name), OwnerReferences: []metav1.OwnerReference{
			{APIVersion: argo.GroupVersion.String(), Kind: "ApplicationSet", Name: owner, UID: types.UID("of-" + owner), Controller: new(true)},
		}},
		Spec: fmt.Appendf(nil, `{"project":%q}`, project),
	}
}

func broken(name, project string) *pipeline.Item {
	item := &pipeline.Item{Outcome: appsetstatus.Outcome{Name: name, Origin: name + ".yaml"}, Salvaged: &apptemplate.Salvaged{Project: project}}
	item.Record(appsetstatus.TemplateRendered, appsetstatus.Failed(appsetstatus.ReasonMissingParameter, "no dir"))
	return item
}

// report stores a status with these failures, and returns when an Event is to be renewed.
func (f *fixture) report(items ...*pipeline.Item) time.Time {
	in := appsetstatus.Input{Generation: 1, Now: f.clock.Now()}
	for _, item := range items {
		in.Outcomes = append(in.Outcomes, item.Outcome)
	}
	f.writer.Stored(f.set, new(appsetstatus.Compute(in)), &pipeline.Desired{Items: items})
	f.writes = 0
	renewAt, err := f.writer.process(f.t.Context(), f.set.UID)
	require.NoError(f.t, err)
	return renewAt
}

func (f *fixture) events() []corev1.Event {
	var list corev1.EventList
	require.NoError(f.t, f.api.List(f.t.Context(), &list))
	return list.Items
}

// warnings returns the messages by KIND/NAME.
func (f *fixture) warnings() map[string][]string {
	messages := map[string][]string{}
	for _, event := range f.events() {
		if about := event.InvolvedObject.Kind + "/" + event.InvolvedObject.Name; event.Type == corev1.EventTypeWarning {
			messages[about] = append(messages[about], event.Message)
		}
	}
	return messages
}

func TestAFailureIsShownToItsTeamAlone(t *testing.T) {
	f := newFixture(t)
	f.deploy("cart", "a", "shop")
	f.deploy("taken", "a", "other")
	f.report(broken("cart", "b"), broken("intruder", "closed"), broken("lost", ""), broken("taken", "b"))
	line := func(name string) string {
		return fmt.Sprintf("TemplateRendered MissingParameter: %s from %[1]s.yaml: no dir", name)
	}
	assert.Equal(t, map[string][]string{
		"Application/cart":    {line("cart") + " (ApplicationSet tenant/shop)"},
		"AppProject/b":        {line("taken") + " (ApplicationSet tenant/shop)"},
		"ApplicationSet/shop": {strings.Join([]string{line("cart"), line("intruder"), line("lost"), line("taken")}, "\n")},
	}, f.warnings())
}

func TestThousandsOfFailuresAreBoundedAndHideNoOtherTeam(t *testing.T) {
	f := newFixture(t)
	items := []*pipeline.Item{broken("zebra", "b")}
	f.deploy("zebra", "b", "shop")
	for i := range 3000 {
		items = append(items, broken(fmt.Sprint("app-", i), "a"))
		f.deploy(fmt.Sprint("app-", i), "a", "shop")
	}
	f.report(items...)
	assert.Equal(t, MaxNamed+2, f.writes)
	warnings := f.warnings()
	assert.Contains(t, warnings, "Application/zebra")
	assert.NotContains(t, warnings, "AppProject/b")
	assert.Equal(t, []string{"The ApplicationSet tenant/shop has 2951 more failing in this project, without an Event of their own"}, warnings["AppProject/a"])
	lines := strings.Split(warnings["ApplicationSet/shop"][0], "\n")
	assert.Equal(t, []string{"and 2951 more"}, lines[MaxNamed:])
}

func TestEventsLastAsLongAsTheirCause(t *testing.T) {
	f := newFixture(t)
	began := f.clock.Now()
	assert.Equal(t, began.Add(RenewAfter), f.report(broken("cart", "a")))
	told := f.warnings()
	require.Len(t, told, 2)

	f.clock.SetTime(began.Add(RenewAfter - time.Second))
	f.restart()
	assert.Equal(t, began.Add(RenewAfter), f.report(broken("cart", "a")))
	assert.Zero(t, f.writes, "a restart makes no write")

	f.clock.SetTime(began.Add(RenewAfter))
	require.NoError(t, f.api.Delete(t.Context(), &f.events()[0]))
	assert.Equal(t, began.Add(2*RenewAfter), f.report(broken("cart", "a")))
	assert.Equal(t, told, f.warnings(), "one that expired is made again")
	for _, event := range f.events() {
		assert.Equal(t, []time.Time{began, f.clock.Now()}, []time.Time{event.FirstTimestamp.Time, event.LastTimestamp.Time})
	}

	f.restart()
	assert.Zero(t, f.report())
	assert.Empty(t, f.warnings(), "the cause ended while no controller ran")
	f.report()
	assert.Zero(t, f.writes)

	f.report(broken("cart", "a"))
	assert.Equal(t, told, f.warnings())
	assert.Len(t, f.events(), 2, "a cause that returns takes its old Event")

	require.NoError(t, f.api.Delete(t.Context(), f.set))
	f.report(broken("cart", "a"))
	assert.Empty(t, f.warnings(), "the set is gone")
	assert.Empty(t, f.writer.latest)
}

func TestEventsAreWrittenWithoutTheRightToListThem(t *testing.T) {
	f := newFixture(t)
	f.listErr = apierrors.NewForbidden(corev1.Resource("events"), "", errors.New("no rule"))
	f.report(broken("cart", "a"))
	f.listErr = nil
	assert.Len(t, f.warnings(), 2)
}
