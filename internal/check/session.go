package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/chart"
	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
	"github.com/appsetstatus/appsetstatus/internal/isolation"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/oci"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

const settingsConfigMap = "argocd-cmd-params-cm"

// The keys of argocd-cmd-params-cm that change which Applications a set has.
const (
	SettingNewGlobbing       = "applicationsetcontroller.enable.new.git.file.globbing"
	SettingHiddenDirectories = "reposerver.include.hidden.directories"
	settingProgressiveSyncs  = "applicationsetcontroller.enable.progressive.syncs"
	settingPolicy            = "applicationsetcontroller.policy"
	settingPolicyOverride    = "applicationsetcontroller.enable.policy.override"
)

// session is what the two sides of a check share.
type session struct {
	options Options
	// namespaceFlag is Options.Namespace before it is inferred.
	namespaceFlag string
	stdin         func() ([]byte, error)
	checkouts     []checkout
	workers       *worker.Pool
	tokens        *tokenRule
	charts        *chart.Store
	// live is nil without a cluster.
	live *cluster
}

// side is the inputs as they are now, or as they were at the base.
type side struct {
	*session
	// at is nil on the side of the head.
	at     *base
	inputs *inputs
	layout *layout
	trees  map[[2]string]openedTree
	// argoCDs is keyed by the namespace and the objects that each has.
	argoCDs     map[string]*argoCD
	evaluations []*evaluation
	// deleted are the Applications of the base that go.
	deleted []transition
	// opening guards the repositories while manifests are rendered.
	opening sync.Mutex
}

// argoCD is one installation, as far as the inputs and the cluster tell of it.
type argoCD struct {
	// home is its namespace.
	home         string
	inventory    *inventory
	settings     settings
	repositories *repositories
	pipeline     *pipeline.Pipeline
	// existing has the Applications of each namespace that was asked for, by name.
	existing map[string]map[string]metav1.Object

	server         *reposerver.Server
	renderSettings reposerver.Settings
	clusters       func() []argo.Cluster
	localCluster   func() reposerver.Cluster
}

// newSession returns a session whose workers end with ctx.
func newSession(ctx context.Context, paths []string, options Options) (*session, error) {
	budget := worker.Options{MemoryBytes: options.Limits.MaxSetMemoryBytes, CPU: options.Limits.MaxSetCPU}
	s := &session{options: options, namespaceFlag: options.Namespace, workers: isolation.NewPool(ctx, budget)}
	s.stdin = sync.OnceValues(func() ([]byte, error) { return readAll(stdinName, options.Stdin) })
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	s.charts = &chart.Store{Directory: cmp.Or(options.CacheDirectory, filepath.Join(cache, "appsetstatus", "charts")), Offline: options.Offline}
	if s.tokens, err = newTokenRule(options.TokenHosts); err != nil {
		return nil, err
	}
	if s.checkouts, err = findCheckouts(paths, options.Repositories); err == nil && options.Cluster != nil {
		s.live, err = connect(options.Cluster)
	}
	return s, err
}

func (s *session) broken() error {
	if s.live == nil {
		return nil
	}
	return s.live.broken
}

// run evaluates files. With a base, that revision takes the place of its checkout's working tree.
func (s *session) run(ctx context.Context, files []file, at *base) (*side, error) {
	in, err := s.load(ctx, files, at)
	if err != nil {
		return nil, err
	}
	// The base follows the head, or a set without a namespace would look replaced when another one gains one.
	s.options.Namespace = cmp.Or(s.options.Namespace, in.setNamespace(), s.options.ArgoCDNamespace, cmp.Or(argoNamespaces(in.objects)...), defaultNamespace)
	for _, input := range in.sets {
		input.set.Namespace = cmp.Or(input.set.Namespace, s.options.Namespace)
	}
	for _, object := range in.objects {
		object.SetNamespace(cmp.Or(object.GetNamespace(), s.options.Namespace))
	}
	side := s.newSide(in, at)
	side.evaluate(ctx)
	return side, nil
}

func (s *session) newSide(in *inputs, at *base) *side {
	return &side{session: s, at: at, inputs: in, layout: newLayout(in), trees: map[[2]string]openedTree{}, argoCDs: map[string]*argoCD{}}
}

// argoCDOf returns the installation of a set, by its file and its namespace.
func (s *side) argoCDOf(ctx context.Context, file, namespace string) *argoCD {
	var objects []objectInput
	var foreign []int
	for i, object := range s.inputs.objects {
		if s.layout.apart(file, object.manifest.Unit()) {
			foreign = append(foreign, i)
		} else {
			objects = append(objects, object)
		}
	}
	home := s.options.ArgoCDNamespace
	switch named := argoNamespaces(objects); {
	case home != "":
	case slices.Contains(named, namespace):
		home = namespace
	case len(named) > 0:
		home = named[0]
	default:
		home = s.guessHome(ctx, namespace)
	}
	key := fmt.Sprint(home, foreign)
	if s.argoCDs[key] == nil {
		s.argoCDs[key] = s.newArgoCD(ctx, home, objects)
	}
	return s.argoCDs[key]
}

func (s *side) newArgoCD(ctx context.Context, home string, objects []objectInput) *argoCD {
	inventory := newInventory(objects, home, s.live, s.options.Complete)
	installation := argo.Installation{Reader: inventory, Namespace: home}
	known, _ := installation.Settings(ctx, settingsConfigMap) // A cluster that cannot be read voids the check anyway.
	a := &argoCD{home: home, inventory: inventory, settings: settings{}, existing: map[string]map[string]metav1.Object{}}
	if known == nil {
		a.settings[settingProgressiveSyncs] = "true" // Whoever writes steps wants them checked.
	}
	maps.Copy(a.settings, known)
	maps.Copy(a.settings, s.options.Settings)

	a.repositories = &repositories{checkouts: s.checkouts, base: s.at, baseName: s.options.Base, inventory: inventory, trees: s.trees}
	generator := &generate.Generator{Installation: installation, Git: a.repositories, Options: a.settings.generatorOptions(s.options.Limits)}
	generator.Options.SomeClusters = !inventory.knowsAll()
	guarded := services{inventory: inventory}
	registries := artifacts{inventory: inventory}
	if limits := s.options.Limits; !s.options.Offline {
		a.repositories.remote = git.NewClient(installation, git.Options{Local: true, MaxFetchBytes: limits.MaxGitFetchBytes})
		registries.remote = oci.NewClient(installation, oci.Options{MaxBytes: limits.MaxGitFetchBytes})
		guarded.remote = scm.NewClient(installation, scm.Options{
			MaxReplyBytes: limits.MaxHTTPReplyBytes, MaxItems: limits.MaxApplications, MatchTime: limits.MaxSetCPU, MaySendToken: s.tokens.allows,
		})
	}
	generator.SCM = guarded
	generator.OCI = registries
	if s.live != nil {
		generator.Decisions = s.live.dynamic
	}
	a.pipeline = &pipeline.Pipeline{
		Generator: generator, Workers: s.workers,
		ProgressiveSyncs: a.settings.on(settingProgressiveSyncs), MaxSetBytes: s.options.Limits.MaxSetBytes,
	}
	s.prepareRendering(ctx, a, installation)
	return a
}

// guessHome takes the namespace of the sets, unless the cluster shows that Argo CD is in the usual one instead.
func (s *session) guessHome(ctx context.Context, ofSets string) string {
	hasArgoCD := func(namespace string) bool {
		return s.live.get(ctx, client.ObjectKey{Namespace: namespace, Name: defaultProject}, &argo.AppProject{}) == nil
	}
	if s.live != nil && !hasArgoCD(ofSets) && hasArgoCD(defaultNamespace) {
		return defaultNamespace
	}
	return ofSets
}

func (s *side) result() (*Result, error) {
	result := &Result{Findings: sortFindings(s.inputs.findings), Assumptions: s.layout.assumptions(), Sets: make([]Set, len(s.evaluations))}
	result.assume(s.inputs.assumptions)
	for i, e := range s.evaluations {
		result.assume(e.argoCD.inventory.assumptions())
		var err error
		if result.Sets[i], err = e.result(); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// settings is the data of argocd-cmd-params-cm.
type settings map[string]string

func (s settings) on(key string) bool {
	on, _ := strconv.ParseBool(s[key])
	return on
}

func (s settings) generatorOptions(limits Limits) generate.Options {
	return generate.Options{
		NewGlobbing: s.on(SettingNewGlobbing), IncludeHiddenDirectories: s.on(SettingHiddenDirectories),
		MaxApplications: limits.MaxApplications, MaxFileBytes: limits.MaxGitFileBytes,
		Render: apptemplate.Limits{MaxBytes: limits.MaxApplicationBytes, Timeout: limits.TemplateTimeout},
	}
}

// policyFor lets a set choose its own policy, unless the installation has one and does not allow that.
func (s settings) policyFor(spec *argo.SetSpec) plan.Policy {
	policy, _ := plan.ParsePolicy(s[settingPolicy]) // A bad one allows the least.
	return policy.For(spec, s.on(settingPolicyOverride) || s[settingPolicy] == "" && s[settingPolicyOverride] == "")
}
