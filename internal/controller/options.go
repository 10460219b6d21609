package controller

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// Mode says whether the controller writes Applications.
type Mode string

const (
	// Manage replaces Argo CD's ApplicationSet controller.
	Manage Mode = "manage"
	// Observe runs beside it, and writes only its own conditions, reports and Events.
	Observe Mode = "observe"
)

// Options configure [Run]. Start from [DefaultOptions]; `appsetstatus controller --help` explains each one.
type Options struct {
	Mode Mode
	// Namespace is Argo CD's own.
	Namespace string
	// SetNamespaces are globs or /regular expressions/ of further namespaces with sets.
	SetNamespaces []string
	// Shard names this instance, and ShardSelector picks its sets by label. Set both or neither.
	Shard, ShardSelector string
	// LeaderElection makes an observer wait for its lease even if it lacks the right to read it. Otherwise that one goes
	// on without; every other controller holds a lease.
	LeaderElection bool
	DryRun         bool
	Logger         logr.Logger

	// The addresses to listen on; "0" is off.
	MetricsAddr, ProbeAddr, WebhookAddr string
	WebhookParallelism                  int
	// Profiling serves /debug/pprof beside the metrics.
	Profiling bool
	// ExpectHealthScript reports the health script for sets as missing even if the controller has never seen it.
	ExpectHealthScript bool
	// MetricLabels are the labels of sets that argocd_appset_labels shows.
	MetricLabels []string

	// Policy is sync, create-only, create-update or create-delete. A set may ask for less, and with PolicyOverride for more.
	Policy                                string
	PolicyOverride                        bool
	PreservedAnnotations, PreservedLabels []string
	ProgressiveSyncs                      bool
	// HaltOnError applies nothing in a set while one of its elements fails to generate or render.
	HaltOnError bool
	// MaxDeletions is the default of the annotation appsetstatus.io/max-deletions.
	MaxDeletions string
	StallAfter   time.Duration
	// MirrorVerdict makes the heart on Argo CD's pages follow the set's verdict. An observer ignores it.
	MirrorVerdict bool
	// VerifiedRequests says that an admission policy holds the name in each request to the user who made it.
	VerifiedRequests bool
	// Notifications tells subscribers through the services of Argo CD Notifications, and sets commit statuses.
	Notifications bool
	// OwnerLabel is the label of Applications that gives each entry its owner.
	OwnerLabel string
	// MaxResourcesInStatus cuts status.resources; zero leaves that to the size budget.
	MaxResourcesInStatus int

	ConcurrentSets, ConcurrentWrites int
	// ConcurrentRenderings is the number of worker processes; zero is the default.
	ConcurrentRenderings int
	PollInterval         time.Duration
	// ResyncPeriod is how often every set is gone over although nothing changed; zero is never.
	ResyncPeriod time.Duration

	Git    GitOptions
	SCM    SCMOptions
	Limits Limits
}

// GitOptions configure the git generator.
type GitOptions struct {
	NewGlobbing, HiddenDirectories, Submodules bool
	// Signatures verifies commits where a project demands it.
	Signatures bool
}

// SCMOptions configure the scmProvider and pullRequest generators.
type SCMOptions struct {
	Enabled, StrictTokenRefs, GitHubMetrics bool
	AllowedProviders                        []string
	RootCAPath, ProxyURL, NoProxy           string
}

// Limits keep one set from exhausting the controller.
type Limits struct {
	Applications, ApplicationBytes, SetBytes    int
	GitFileBytes, GitFetchBytes, HTTPReplyBytes int64
	TemplateTimeout, SourceTimeout              time.Duration
	// SetMemoryBytes and SetCPU are the budget of a set's work in a worker process; zero is the default.
	SetMemoryBytes int64
	SetCPU         time.Duration
}

// DefaultOptions returns the defaults of the command line.
func DefaultOptions() Options {
	return Options{
		Mode: Manage, Namespace: "argocd", Logger: logr.Discard(),
		MetricsAddr: ":8080", ProbeAddr: ":8081", WebhookAddr: ":7000", WebhookParallelism: 50,
		MaxDeletions: "auto", StallAfter: 2 * time.Minute, MaxResourcesInStatus: 5000,
		ConcurrentSets: 10, ConcurrentWrites: 100, ConcurrentRenderings: worker.DefaultConcurrency,
		PollInterval: generate.DefaultPollInterval, ResyncPeriod: 10 * time.Hour,
		Git: GitOptions{Submodules: true, Signatures: true},
		SCM: SCMOptions{Enabled: true},
		Limits: Limits{
			Applications: generate.DefaultMaxApplications, ApplicationBytes: apptemplate.DefaultMaxBytes, SetBytes: pipeline.DefaultMaxSetBytes,
			GitFileBytes: generate.DefaultMaxFileBytes, GitFetchBytes: git.DefaultMaxFetchBytes, HTTPReplyBytes: 64 << 20,
			TemplateTimeout: apptemplate.DefaultTimeout, SourceTimeout: git.DefaultTimeout,
			SetMemoryBytes: worker.DefaultMemoryBytes, SetCPU: worker.DefaultCPU,
		},
	}
}

// config is Options once they are known to be valid.
type config struct {
	Options
	policy       plan.Policy
	maxDeletions plan.Limit
	namespaces   namespaces
	selector     labels.Selector
	standingBy   bool
	// scriptExpected is shared with the copy for standing by.
	scriptExpected *atomic.Bool
}

func (o Options) parse() (*config, error) {
	c := &config{Options: o, scriptExpected: new(atomic.Bool)}
	c.scriptExpected.Store(o.ExpectHealthScript)
	var problems []error
	check := func(flag string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("--%s: %w", flag, err))
		}
	}
	var err error
	c.policy, err = plan.ParsePolicy(o.Policy)
	check("policy", err)
	c.maxDeletions, err = plan.ParseLimit(o.MaxDeletions)
	check("max-deletions", err)
	c.namespaces, err = parseNamespaces(o.Namespace, o.SetNamespaces)
	check("applicationset-namespaces", err)
	c.selector, err = labels.Parse(o.ShardSelector)
	check("shard-selector", err)

	if o.Mode != Manage && o.Mode != Observe {
		check("mode", fmt.Errorf("%q is not manage or observe", o.Mode))
	}
	if (o.Shard == "") != (o.ShardSelector == "") {
		check("shard", errors.New("give it together with --shard-selector"))
	} else if invalid := validation.IsDNS1123Label(o.Shard); o.Shard != "" && invalid != nil {
		check("shard", errors.New(strings.Join(invalid, "; ")))
	}
	if c.namespaces.beyondHome() && o.SCM.Enabled && len(o.SCM.AllowedProviders) == 0 {
		check("applicationset-namespaces", errors.New(
			"sets in other namespaces could send tokens to any host: set --allowed-scm-providers or --enable-scm-providers=false"))
	}
	if invalid := validation.IsQualifiedName(o.OwnerLabel); o.OwnerLabel != "" && invalid != nil {
		check("owner-label", fmt.Errorf("%q is not the key of a label", o.OwnerLabel))
	}
	if o.ConcurrentSets < 1 {
		check("concurrent-reconciliations", errors.New("must be at least 1"))
	}
	if o.ConcurrentWrites < 1 {
		check("concurrent-application-updates", errors.New("must be at least 1"))
	}
	if o.ConcurrentRenderings != 0 && o.ConcurrentRenderings < worker.MinConcurrency {
		check("concurrent-renderings", fmt.Errorf("must be at least %d", worker.MinConcurrency))
	}
	return c, errors.Join(problems...)
}

// writesApplications is false for the modes that may run beside Argo CD's controller.
func (c *config) writesApplications() bool { return c.Mode == Manage && !c.DryRun }

// selects reports whether the set is this instance's to serve.
func (c *config) selects(set metav1.Object) bool {
	return c.namespaces.has(set.GetNamespace()) && c.selector.Matches(labels.Set(set.GetLabels()))
}

// whileStandingBy returns the settings of the observer that a manager becomes beside Argo CD's controller.
func (c config) whileStandingBy() *config {
	c.Mode = Observe
	c.LeaderElection = false
	c.standingBy = true
	return &c
}

// Validate returns the faults for which [Run] would refuse to start with these options.
func (o Options) Validate() error {
	_, err := o.parse()
	return err
}

// Serves reports whether a controller with these options serves the sets of a namespace, in one shard or another.
func (o Options) Serves(namespace string) bool {
	served, _ := parseNamespaces(o.Namespace, o.SetNamespaces) // With a fault, it would not start.
	return served.has(namespace)
}
