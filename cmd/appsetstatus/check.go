package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/controller"
)

const (
	failOnDeletions  = "deletions"
	failOnPrunes     = "prunes"
	failOnNotChecked = "not-checked"
	failOnWarnings   = "warnings"
)

var failCauses = []string{failOnDeletions, failOnPrunes, failOnNotChecked, failOnWarnings}

type checkCommand struct {
	env                       *environment
	options                   check.Options
	limits                    controller.Limits
	repositories              []string
	values                    []string
	failOn                    []string
	strict                    bool
	allManifests, noManifests bool
	markdownFile              string
	output                    string
}

func newCheckCommand(env *environment) *cobra.Command {
	c := &checkCommand{env: env, limits: controller.DefaultOptions().Limits}
	cmd := &cobra.Command{
		Use:   "check FILE|DIR|- ...",
		Short: "Give the controller's verdict on manifests, without a cluster",
		Long: `Generate, render and validate ApplicationSets with the controller's own code, and report each failure and
warning with its file and line.

With --base, each Application that the change can reach is rendered on both sides as Argo CD would, and the
manifests are compared. Remote charts are fetched into a cache. No plugin is ever run.

Kustomizations and Helm charts that hold sets are built without fetching anything.
A Git generator whose URL is a remote of this checkout reads the working tree, uncommitted edits included.
Clusters and projects come from manifests among the inputs. A cluster is read, and never written, only if
--context, --kubeconfig or --server names one. What cannot be known is reported as not checked.

The exit code is 0 when nothing failed, 1 when something did, and 2 when the check could not run.`,
		Example: `  # Check every set in this repository
  appsetstatus check .

  # What would this branch create, change and delete?
  appsetstatus check appsets/ --base origin/main

  # Check a chart against a real installation, and print the Applications
  appsetstatus check platform/ --values prod.yaml --context prod -o yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a file, a directory, or - for standard input")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	addOutputFlag(cmd, &c.output, "text", "yaml", "manifests", "json", "junit", "markdown", "github")
	flags := cmd.Flags()
	flags.StringVar(&c.options.Base, "base", "", "show what would be created, changed and deleted since this Git `REF`")
	flags.BoolVar(&c.allManifests, "manifests", false, "render the manifests of every Application, also without --base")
	flags.BoolVar(&c.noManifests, "no-manifests", false, "compare only the Applications, and render no manifests")
	flags.StringVar(&c.options.CacheDirectory, "cache-dir", "", "keep the fetched charts in this `DIR` (default: appsetstatus/charts in the user's cache)")
	flags.StringVar(&c.markdownFile, "markdown-file", "", "also write the report as Markdown to this `FILE`")
	flags.BoolVar(&c.strict, "strict", false, "fail on warnings too")
	flags.StringSliceVar(&c.failOn, "fail-on", nil, "also fail on any of these `CAUSES`: "+strings.Join(failCauses, ", "))
	flags.StringArrayVar(&c.values, "values", nil, "render the Helm charts with these values, given as `[CHART=]FILE`; may be repeated")
	flags.StringArrayVar(&c.repositories, "repo", nil, "read a repository from a directory, given as `URL=DIR`; may be repeated")
	flags.BoolVar(&c.options.Complete, "complete", false, "the inputs have every cluster and project, even if they have none")
	flags.BoolVar(&c.options.Offline, "offline", false, "fetch nothing and call no service; such generators are not checked, and charts come from the cache")
	flags.BoolVar(&c.options.AllowUnknownFields, "allow-unknown-fields", false, "only warn of unknown fields, such as those of a newer Argo CD")
	addArgoCDNamespaceFlag(flags, &c.options)
	addTokenHostFlag(flags, &c.options)
	c.addControllerFlags(flags)
	return cmd
}

func addArgoCDNamespaceFlag(flags *pflag.FlagSet, options *check.Options) {
	flags.StringVar(&options.ArgoCDNamespace, "argocd-namespace", "", "the namespace of Argo CD's projects, clusters and credentials (default: inferred)")
}

func addTokenHostFlag(flags *pflag.FlagSet, options *check.Options) {
	flags.StringSliceVar(&options.TokenHosts, "token-host", nil, "let this `HOST` get GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN; may be repeated")
}

// addControllerFlags adds those of the controller that change a verdict. The limits are hidden: a message that meets
// one names its flag.
func (c *checkCommand) addControllerFlags(flags *pflag.FlagSet) {
	c.options.Settings = map[string]string{}
	setting := func(name, key, usage string) {
		flags.BoolFunc(name, usage, func(value string) error {
			c.options.Settings[key] = value
			_, err := strconv.ParseBool(value)
			return err
		})
	}
	setting("enable-new-git-file-globbing", check.SettingNewGlobbing, "match Git files as the controller does with this flag")
	setting("include-hidden-directories", check.SettingHiddenDirectories, "let Git directory patterns match names that start with a dot")

	hidden := pflag.NewFlagSet("limits", pflag.ContinueOnError)
	controller.AddLimitFlags(hidden, &c.limits)
	hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	flags.AddFlagSet(hidden)
}

func (c *checkCommand) run(ctx context.Context, paths []string) error {
	if err := cmp.Or(c.readManifestFlags(), c.readFailOn(), c.completeOptions()); err != nil {
		return err
	}
	result, err := check.Run(ctx, paths, c.options)
	if err != nil {
		return err
	}
	report, err := c.render(result)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(c.env.Out, report); err != nil {
		return err
	}
	if c.markdownFile != "" {
		if err := os.WriteFile(c.markdownFile, []byte(view.CheckMarkdown(result)), 0o600); err != nil {
			return err
		}
	}
	if c.output == "yaml" || c.output == "manifests" { // The objects alone would hide why some are missing.
		_, _ = io.WriteString(c.env.ErrOut, view.CheckFindings(result, view.Detect(c.env.ErrOut)))
	}
	return c.verdict(result)
}

func (c *checkCommand) verdict(result *check.Result) error {
	switch {
	case result.Summary.Errors > 0, c.strict && result.Summary.Warnings > 0:
		return command.Failed(nil)
	case slices.Contains(c.failOn, failOnDeletions) && result.Deletes():
		return command.Failed(errors.New("this change deletes Applications (--fail-on deletions)"))
	case slices.Contains(c.failOn, failOnPrunes) && result.Manifests.Prunes():
		return command.Failed(errors.New("this change prunes resources (--fail-on prunes)"))
	case slices.Contains(c.failOn, failOnNotChecked) && result.HasGaps():
		return command.Failed(errors.New("something was not checked or not compared (--fail-on not-checked)"))
	}
	return nil
}

func (c *checkCommand) readManifestFlags() error {
	switch all := c.allManifests || c.output == "manifests"; {
	case c.noManifests && (all || slices.Contains(c.failOn, failOnPrunes)):
		return errors.New("--no-manifests goes with none of --manifests, -o manifests and --fail-on prunes")
	case c.noManifests:
		c.options.Manifests = check.ManifestsNone
	case all:
		c.options.Manifests = check.ManifestsAll
	}
	return nil
}

func (c *checkCommand) readFailOn() error {
	for _, cause := range c.failOn {
		if !slices.Contains(failCauses, cause) {
			return fmt.Errorf("--fail-on: %q is none of %s", cause, strings.Join(failCauses, ", "))
		}
		if (cause == failOnDeletions || cause == failOnPrunes) && c.options.Base == "" {
			return fmt.Errorf("--fail-on %s needs --base", cause)
		}
	}
	c.strict = c.strict || slices.Contains(c.failOn, failOnWarnings)
	return nil
}

func (c *checkCommand) completeOptions() (err error) {
	connection := c.env.connection
	c.options.Stdin, c.options.Namespace, c.options.Repositories = c.env.In, *connection.Namespace, map[string]string{}
	c.options.Limits = check.Limits{
		MaxApplications: c.limits.Applications, MaxApplicationBytes: c.limits.ApplicationBytes, MaxSetBytes: c.limits.SetBytes,
		MaxGitFileBytes: c.limits.GitFileBytes, MaxGitFetchBytes: c.limits.GitFetchBytes, MaxHTTPReplyBytes: c.limits.HTTPReplyBytes,
		TemplateTimeout: c.limits.TemplateTimeout, MaxSetMemoryBytes: c.limits.SetMemoryBytes, MaxSetCPU: c.limits.SetCPU,
	}
	for _, mapping := range c.repositories {
		url, directory, _ := strings.Cut(mapping, "=")
		if url == "" || directory == "" {
			return errors.New("--repo needs URL=DIR, such as https://git.example.com/shop.git=../shop")
		}
		c.options.Repositories[url] = directory
	}
	for _, given := range c.values {
		values := check.Values{File: given}
		if chart, file, forOne := strings.Cut(given, "="); forOne {
			values = check.Values{Chart: chart, File: file}
		}
		c.options.Values = append(c.options.Values, values)
	}
	// The current context is never used unasked: a check must give the same result on every machine.
	if *connection.Context+*connection.KubeConfig+*connection.APIServer != "" {
		c.options.Cluster, _, err = c.env.Cluster()
	}
	return err
}

func (c *checkCommand) render(result *check.Result) (string, error) {
	switch c.output {
	case "yaml":
		return view.CheckYAML(result)
	case "manifests":
		return view.CheckManifests(result)
	case "json":
		return view.JSON(result)
	case "junit":
		return view.CheckJUnit(result, c.strict)
	case "markdown":
		return view.CheckMarkdown(result), nil
	case "github":
		return view.CheckGitHub(result, os.Getenv("GITHUB_WORKSPACE")), nil
	default:
		return view.Check(result, view.Detect(c.env.Out)), nil
	}
}
