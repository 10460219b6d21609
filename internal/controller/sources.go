package controller

import (
	"context"
	"fmt"
	"os"

	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/isolation"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/helm"
	"github.com/appsetstatus/appsetstatus/internal/source/oci"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// newPipeline connects the pipeline to the cluster, Git and the other services. Its workers end with ctx.
func newPipeline(ctx context.Context, mgr manager.Manager, c *config, installation argo.Installation, metrics *publish.Metrics) (*pipeline.Pipeline, error) {
	decisions, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	services, err := newServices(c, installation, metrics)
	if err != nil {
		return nil, err
	}
	repositories := git.NewClient(installation, git.Options{
		Timeout:           c.Limits.SourceTimeout,
		MaxFetchBytes:     c.Limits.GitFetchBytes,
		DisableSubmodules: !c.Git.Submodules,
		DisableSignatures: !c.Git.Signatures,
		Observe:           func(kind string, err error) { metrics.CountRequest("git-"+kind, err) },
	})
	artifacts := oci.NewClient(installation, oci.Options{
		Timeout:  c.Limits.SourceTimeout,
		MaxBytes: c.Limits.GitFetchBytes,
		Observe:  func(kind string, err error) { metrics.CountRequest("oci-"+kind, err) },
	})
	p := &pipeline.Pipeline{
		ProgressiveSyncs: c.ProgressiveSyncs,
		Salvage:          c.OwnerLabel != "",
		MaxSetBytes:      c.Limits.SetBytes,
		Workers:          isolation.NewPool(ctx, worker.Options{MemoryBytes: c.Limits.SetMemoryBytes, CPU: c.Limits.SetCPU, Concurrency: c.ConcurrentRenderings}),
		Generator: &generate.Generator{
			Installation: installation, Git: repositories, OCI: artifacts, SCM: services, Decisions: decisions,
			Options: generate.Options{
				NewGlobbing:              c.Git.NewGlobbing,
				IncludeHiddenDirectories: c.Git.HiddenDirectories,
				PollInterval:             c.PollInterval,
				MaxApplications:          c.Limits.Applications,
				MaxFileBytes:             c.Limits.GitFileBytes,
				Render:                   apptemplate.Limits{MaxBytes: c.Limits.ApplicationBytes, Timeout: c.Limits.TemplateTimeout},
			},
		},
	}
	charts := helm.NewClient(installation, helm.Options{
		Timeout: c.Limits.SourceTimeout, MaxBytes: c.Limits.GitFetchBytes, Parse: p.ParseIndex,
		Observe: func(err error) { metrics.CountRequest("helm-index", err) },
	})
	p.Resolvers = pipeline.Resolvers{Git: repositories, OCI: artifacts, Helm: charts}
	return p, nil
}

func newServices(c *config, installation argo.Installation, metrics *publish.Metrics) (scm.Service, error) {
	options := scm.Options{
		Disabled:         !c.SCM.Enabled,
		AllowedProviders: c.SCM.AllowedProviders,
		StrictTokenRefs:  c.SCM.StrictTokenRefs,
		ProxyURL:         c.SCM.ProxyURL,
		NoProxy:          c.SCM.NoProxy,
		MaxReplyBytes:    c.Limits.HTTPReplyBytes,
		Timeout:          c.Limits.SourceTimeout,
		MatchTime:        c.Limits.SetCPU,
		MaxItems:         c.Limits.Applications,
		Observe:          metrics.CountRequest,
	}
	if c.SCM.GitHubMetrics {
		options.GitHubMetrics = metrics.Registry
	}
	if c.SCM.RootCAPath != "" {
		var err error
		if options.RootCAs, err = os.ReadFile(c.SCM.RootCAPath); err != nil {
			return nil, fmt.Errorf("--scm-root-ca-path: %w", err)
		}
	}
	return scm.NewClient(installation, options), nil
}
