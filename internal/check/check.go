// Package check gives the controller's verdict on ApplicationSet manifests before they reach a cluster.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"
)

const defaultNamespace = "argocd"

// ErrNoSets is wrapped by the error of a check whose inputs hold no ApplicationSet.
var ErrNoSets = errors.New("no ApplicationSet found")

// Options say what a check may use besides its inputs. With the zero value it uses no cluster.
type Options struct {
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Repositories maps Git URLs to directories that stand for them. The remotes of the checkouts that hold the inputs
	// and the current directory need no entry.
	Repositories map[string]string
	// Values are files of values for the Helm charts among the inputs. A later one wins.
	Values []Values
	// Base is a revision of the checkout that holds the inputs. With it, each set has its changes.
	Base string
	// Manifests says which Applications to render. By default these are the ones that the changes since Base can reach.
	Manifests ManifestScope
	// CacheDirectory keeps the charts that are fetched. It defaults to appsetstatus/charts in the user's cache.
	CacheDirectory string
	// Cluster is only read, for whatever is not among the inputs.
	Cluster *rest.Config
	// Namespace is for manifests that name none. It defaults to that of the others, or else "argocd".
	Namespace string
	// ArgoCDNamespace has the projects, clusters and settings. It is inferred by default.
	ArgoCDNamespace string
	// Complete says that the inputs have every cluster and every project, even if they have none.
	Complete bool
	// Offline fetches no repository and calls no service. Their generators are not checked.
	Offline bool
	// TokenHosts may get GITHUB_TOKEN, GITLAB_TOKEN and GITEA_TOKEN, besides each provider's public host and the one
	// that the CI system runs for. Each is HOST or HOST:PORT, after http:// if it has no https.
	TokenHosts []string
	// AllowUnknownFields makes them warnings, for the fields of a newer Argo CD.
	AllowUnknownFields bool
	// Settings override keys of the ConfigMap argocd-cmd-params-cm.
	Settings map[string]string
	Limits   Limits
}

// ManifestScope is a choice of Applications to render.
type ManifestScope int

// The scopes.
const (
	ManifestsChanged ManifestScope = iota
	ManifestsAll
	ManifestsNone
)

// Values names a file of Helm values.
type Values struct {
	// Chart is the directory of the one chart that gets them. If it is empty, all do.
	Chart string
	File  string
}

// Limits are those of the controller's flags of the same names. Zero values mean the defaults.
type Limits struct {
	MaxApplications, MaxApplicationBytes, MaxSetBytes    int
	MaxGitFileBytes, MaxGitFetchBytes, MaxHTTPReplyBytes int64
	MaxSetMemoryBytes                                    int64
	TemplateTimeout, MaxSetCPU                           time.Duration
}

// Run checks the sets in files, in directories and, for "-", on Options.Stdin. It builds kustomizations, and renders
// charts with the helm program. A fault in them is a finding of the result; an error means that the check could not be made.
func Run(ctx context.Context, paths []string, options Options) (*Result, error) {
	ctx, endWorkers := context.WithCancel(ctx)
	defer endWorkers()
	session, err := newSession(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	files, missing, err := session.findFiles(paths, nil)
	if err != nil {
		return nil, err
	}
	if len(missing) > 0 && options.Base == "" {
		return nil, fmt.Errorf("%s: no such file or directory", missing[0])
	}
	head, err := session.run(ctx, files, nil)
	if err != nil {
		return nil, err
	}
	head.review(ctx)
	result, err := head.result()
	var before *side
	if err == nil && options.Base != "" {
		before, err = session.compare(ctx, paths, missing, head, result)
	}
	if err == nil && (options.Manifests == ManifestsAll || options.Manifests == ManifestsChanged && before != nil) {
		session.renderManifests(ctx, head, before, result)
	}
	if err := cmp.Or(ctx.Err(), session.broken(), err); err != nil {
		return nil, err
	}
	if len(head.evaluations) == 0 {
		if err := result.noSets(paths); err != nil {
			return nil, err
		}
	}
	result.assume(session.tokens.assumptions())
	result.summarize()
	return result, nil
}

// noSets keeps a check of nothing from passing. It returns no error if the result has something to show.
func (r *Result) noSets(paths []string) error {
	places := strings.Join(paths, ", ")
	switch {
	case slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == SeverityError }):
		return nil
	case len(r.Sets) > 0:
		r.Findings = append(r.Findings, Finding{Severity: SeverityError, Location: r.Sets[0].Location, Message: "no ApplicationSet is left in " + places})
		return nil
	case len(r.Findings) > 0:
		return fmt.Errorf("%w in %s (%s: %s)", ErrNoSets, places, r.Findings[0].File, r.Findings[0].Message)
	case places == stdinPath:
		return fmt.Errorf("%w on standard input", ErrNoSets)
	default:
		return fmt.Errorf("%w in %s", ErrNoSets, places)
	}
}
