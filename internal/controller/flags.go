package controller

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
)

// VariablePrefix starts the environment variable of most flags.
const VariablePrefix = "ARGOCD_APPLICATIONSET_CONTROLLER_"

// irregularVariables has the flags whose environment variable does not follow from their name; empty is none.
var irregularVariables = map[string]string{
	"metrics-addr": "", "probe-addr": "", "webhook-addr": "", "metrics-applicationset-labels": "", "proxy-url": "",
	"applicationset-namespaces":  VariablePrefix + "NAMESPACES",
	"argocd-repo-server":         VariablePrefix + "REPO_SERVER",
	"preserved-annotations":      VariablePrefix + "GLOBAL_PRESERVED_ANNOTATIONS",
	"preserved-labels":           VariablePrefix + "GLOBAL_PRESERVED_LABELS",
	"token-ref-strict-mode":      VariablePrefix + "TOKENREF_STRICT_MODE",
	"enable-git-submodules":      "ARGOCD_GIT_MODULES_ENABLED",
	"include-hidden-directories": "ARGOCD_REPO_SERVER_INCLUDE_HIDDEN_DIRECTORIES",
	"verify-signatures":          "ARGOCD_GPG_ENABLED",
	"kube-api-qps":               "ARGOCD_K8S_CLIENT_QPS",
	"kube-api-burst":             "ARGOCD_K8S_CLIENT_BURST",
}

// VariableOf returns the name of a flag's environment variable, which is empty if it has none.
func VariableOf(flag string) string {
	if variable, irregular := irregularVariables[flag]; irregular {
		return variable
	}
	return VariablePrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// Flags are Argo CD's flags and our own.
type Flags struct {
	Set     *pflag.FlagSet
	unused  *pflag.FlagSet
	options Options

	onError, logFormat, logLevel, proxyURL string
	debug                                  bool
	qps                                    float32
	burst                                  int
	proxy                                  *url.URL
}

// NewFlags returns the flags with their defaults.
func NewFlags() *Flags {
	f := &Flags{Set: pflag.NewFlagSet("controller", pflag.ContinueOnError), options: DefaultOptions()}
	f.Set.SortFlags = false
	f.addBehaviour()
	f.addSources()
	f.addProcess()
	f.addLimits()
	f.addUnused()
	f.Set.VisitAll(func(flag *pflag.Flag) {
		if variable := irregularVariables[flag.Name]; variable != "" {
			flag.Usage += " [$" + variable + "]"
		}
	})
	return f
}

func (f *Flags) addBehaviour() {
	set, o := f.Set, &f.options
	set.StringVar((*string)(&o.Mode), "mode", string(o.Mode), "manage replaces Argo CD's ApplicationSet controller; observe runs beside it")
	set.StringVar(&f.onError, "on-error", "continue", "continue applies the good elements of a set while others fail; halt applies none")
	set.DurationVar(&o.StallAfter, "stall-after", o.StallAfter, "how long a failure that may pass by itself lasts before its set is stalled")
	set.BoolVar(&o.VerifiedRequests, "verified-requests", false, "an admission policy checks who makes each request, so the record need not call the names unverified")
	set.BoolVar(&o.MirrorVerdict, "mirror-verdict", false, "in manage mode, make the heart on Argo CD's pages follow the set's verdict")
	set.StringVar(&o.MaxDeletions, "max-deletions", o.MaxDeletions, "how many of a set's Applications may be deleted without a confirmation: a count, a percentage, off, or auto, which holds deletions that empty a set or take more than half of it and at least three")
	set.StringVar(&o.Policy, "policy", "", "sync (the default), create-only, create-update or create-delete")
	set.BoolVar(&o.PolicyOverride, "enable-policy-override", false, "let a set choose a policy that allows more than --policy; it may always ask for less")
	set.StringSliceVar(&o.PreservedAnnotations, "preserved-annotations", nil, "annotations whose live value wins over the template's")
	set.StringSliceVar(&o.PreservedLabels, "preserved-labels", nil, "labels whose live value wins over the template's")
	set.BoolVar(&o.ProgressiveSyncs, "enable-progressive-syncs", false, "follow the RollingSync strategy")
	set.StringSliceVar(&o.SetNamespaces, "applicationset-namespaces", nil, "further namespaces with sets, as globs or /regular expressions/")
	set.IntVar(&o.MaxResourcesInStatus, "max-resources-status-count", o.MaxResourcesInStatus, "largest set that status.resources lists whole; of a larger one it lists at most 200; 0 lists as many as fit")
	set.BoolVar(&o.Notifications, "enable-notifications", false, "tell subscribers through the services of argocd-notifications-cm, and set the commit statuses that sets ask for")
	set.StringVar(&o.OwnerLabel, "owner-label", "", "label of Applications, such as team, that gives each entry its owner")
	set.BoolVar(&o.DryRun, "dry-run", false, "send every write as a server-side dry run, and log it")
}

func (f *Flags) addSources() {
	set, o := f.Set, &f.options
	set.DurationVar(&o.PollInterval, "requeue-after", o.PollInterval, "how often to poll Git and decision resources")
	set.BoolVar(&o.Git.NewGlobbing, "enable-new-git-file-globbing", false, "match Git files with doublestar patterns, where * stops at /")
	set.BoolVar(&o.Git.HiddenDirectories, "include-hidden-directories", false, "match Git directories whose names start with a dot")
	set.BoolVar(&o.Git.Submodules, "enable-git-submodules", o.Git.Submodules, "read Git submodules")
	set.BoolVar(&o.Git.Signatures, "verify-signatures", o.Git.Signatures, "verify commits where a project demands it")
	set.BoolVar(&o.SCM.Enabled, "enable-scm-providers", o.SCM.Enabled, "allow the scmProvider and pullRequest generators")
	set.StringSliceVar(&o.SCM.AllowedProviders, "allowed-scm-providers", nil, "the only values that those generators' api may have")
	set.BoolVar(&o.SCM.StrictTokenRefs, "token-ref-strict-mode", false, "let generators refer only to Secrets of the type scm-creds")
	set.StringVar(&o.SCM.RootCAPath, "scm-root-ca-path", "", "file of further CA certificates for SCM providers")
	set.StringVar(&o.SCM.ProxyURL, "scm-proxy-url", "", "proxy for SCM providers")
	set.StringVar(&o.SCM.NoProxy, "scm-no-proxy", "", "hosts to reach without that proxy")
}

func (f *Flags) addProcess() {
	set, o := f.Set, &f.options
	set.StringVar(&o.MetricsAddr, "metrics-addr", o.MetricsAddr, "address of /metrics; 0 is off")
	set.StringVar(&o.ProbeAddr, "probe-addr", o.ProbeAddr, "address of /healthz and /readyz; 0 is off")
	set.StringVar(&o.WebhookAddr, "webhook-addr", o.WebhookAddr, "address of /api/webhook; 0 is off")
	set.IntVar(&o.WebhookParallelism, "webhook-parallelism-limit", o.WebhookParallelism, "webhook events handled at once")
	set.StringSliceVar(&o.MetricLabels, "metrics-applicationset-labels", nil, "labels of sets to show in argocd_appset_labels")
	set.BoolVar(&o.SCM.GitHubMetrics, "enable-github-api-metrics", false, "export the argocd_github_api_* metrics")
	set.BoolVar(&o.ExpectHealthScript, "expect-health-script", false, "report the health script for sets as missing from argocd-cm even if it was never seen there")
	set.BoolVar(&o.Profiling, "enable-profiling", false, "serve /debug/pprof beside the metrics")
	set.BoolVar(&o.LeaderElection, "enable-leader-election", false, "make an observer wait for its lease even without the right to read it; a leader is elected anyway")
	set.StringVar(&o.Shard, "shard", "", "name of this shard, and of its lease")
	set.StringVar(&o.ShardSelector, "shard-selector", "", "label selector of this shard's sets")
	set.IntVar(&o.ConcurrentSets, "concurrent-reconciliations", o.ConcurrentSets, "sets handled at once")
	set.IntVar(&o.ConcurrentRenderings, "concurrent-renderings", o.ConcurrentRenderings, "worker processes for generators, templates and ignore rules")
	set.IntVar(&o.ConcurrentWrites, "concurrent-application-updates", o.ConcurrentWrites, "Applications of one set written at once")
	set.DurationVar(&o.ResyncPeriod, "cache-sync-period", o.ResyncPeriod, "how often to go over every set although nothing changed; 0 is never")
	set.Float32Var(&f.qps, "kube-api-qps", 0, "requests a second to the API server; 0 leaves that to the server")
	set.IntVar(&f.burst, "kube-api-burst", 0, "requests in a burst; 0 is twice the rate")
	set.StringVar(&f.proxyURL, "proxy-url", "", "proxy for the API server")
	set.StringVar(&f.logFormat, "logformat", "json", "json or text")
	set.StringVar(&f.logLevel, "loglevel", "info", "debug, info, warn or error")
	set.BoolVar(&f.debug, "debug", false, "the same as --loglevel=debug")
}

func (f *Flags) addLimits() {
	l := &f.options.Limits
	AddLimitFlags(f.Set, l)
	f.Set.DurationVar(&l.SourceTimeout, "source-timeout", l.SourceTimeout, "longest time for one request to Git or an SCM provider")
}

// AddLimitFlags adds the limits that the check has too.
func AddLimitFlags(set *pflag.FlagSet, l *Limits) {
	set.IntVar(&l.Applications, "max-applications", l.Applications, "most Applications in a set")
	set.IntVar(&l.ApplicationBytes, "max-application-bytes", l.ApplicationBytes, "largest rendered Application")
	set.IntVar(&l.SetBytes, "max-set-bytes", l.SetBytes, "most bytes in a set's rendered Applications together")
	set.Int64Var(&l.GitFileBytes, "max-git-file-bytes", l.GitFileBytes, "largest parameter file, with its aliases expanded")
	set.Int64Var(&l.GitFetchBytes, "max-git-fetch-bytes", l.GitFetchBytes, "largest reply of a Git server")
	set.Int64Var(&l.HTTPReplyBytes, "max-http-reply-bytes", l.HTTPReplyBytes, "largest reply of an SCM provider or plugin")
	set.DurationVar(&l.TemplateTimeout, "template-timeout", l.TemplateTimeout, "most CPU time to render one Application")
	set.Int64Var(&l.SetMemoryBytes, "max-set-memory-bytes", l.SetMemoryBytes, "most memory for a set's generators, templates and ignore rules")
	set.DurationVar(&l.SetCPU, "max-set-cpu", l.SetCPU, "most CPU time for one run of them, besides 1ms for each row and file")
}

// addUnused accepts the flags for Argo CD's repo-server, so that its Deployment's arguments work unchanged.
func (f *Flags) addUnused() {
	f.unused = pflag.NewFlagSet("unused", pflag.ContinueOnError)
	for _, name := range []string{
		"argocd-repo-server", "repo-server-ca-cert-path", "repo-server-client-cert-path", "repo-server-client-cert-key-path", "repo-server-timeout-seconds",
	} {
		f.unused.String(name, "", "accepted and unused")
	}
	for _, name := range []string{"repo-server-plaintext", "repo-server-strict-tls"} {
		f.unused.Bool(name, false, "accepted and unused")
	}
	f.Set.AddFlagSet(f.unused)
}

func (f *Flags) unusedButGiven() (names []string) {
	f.unused.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			names = append(names, "--"+flag.Name)
		}
	})
	return names
}

// Resolve fills the flags that were not given from the environment, and returns the options, with a logger that writes to log.
func (f *Flags) Resolve(getenv func(string) string, log io.Writer) (Options, error) {
	var problems []error
	f.Set.VisitAll(func(flag *pflag.Flag) {
		variable := VariableOf(flag.Name)
		if value := strings.TrimSpace(getenv(variable)); variable != "" && value != "" && !flag.Changed {
			if err := f.Set.Set(flag.Name, value); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", variable, err))
			}
		}
	})
	options := f.options
	for _, list := range [][]string{options.SetNamespaces, options.PreservedAnnotations, options.PreservedLabels, options.SCM.AllowedProviders} {
		for i := range list {
			list[i] = strings.TrimSpace(list[i])
		}
	}
	if options.HaltOnError = f.onError == "halt"; !options.HaltOnError && f.onError != "continue" {
		problems = append(problems, fmt.Errorf("--on-error: %q is not continue or halt", f.onError))
	}
	if f.proxyURL != "" {
		var err error
		if f.proxy, err = url.Parse(f.proxyURL); err != nil {
			problems = append(problems, errors.New("--proxy-url is not a URL")) // The error would show its password.
		}
	}
	if f.debug {
		f.logLevel = "debug"
	}
	var err error
	options.Logger, err = newLogger(log, f.logFormat, f.logLevel)
	if unused := f.unusedButGiven(); len(unused) > 0 {
		options.Logger.Info("These flags have no effect, since the controller reads Git itself", "flags", unused)
	}
	return options, errors.Join(append(problems, err)...)
}

// ConfigureClient applies the flags for the API server's rate limit and proxy.
func (f *Flags) ConfigureClient(config *rest.Config) {
	config.QPS, config.Burst = f.qps, cmp.Or(f.burst, int(2*f.qps)+1)
	if f.proxy != nil {
		config.Proxy = http.ProxyURL(f.proxy)
	}
}
