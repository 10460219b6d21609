package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/install/healthscripts"
	"github.com/appsetstatus/appsetstatus/lua"
)

func newHealthCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Export, try out and test Lua health scripts for Argo CD",
		Example: `  # Make Argo CD's sync waves wait for ApplicationSets
  appsetstatus health export > health.yaml
  kubectl patch configmap argocd-cm -n argocd --type merge --patch-file health.yaml

  # See what Argo CD will make of a set
  appsetstatus health eval applicationset/shop -n argocd`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newHealthExportCommand(env), newHealthEvalCommand(env), newHealthTestCommand(env))
	return cmd
}

const openLibsUsage = "give scripts every standard library, as useOpenLibs does, with io and os"

func luaEnvironment(openLibs bool) lua.Environment {
	if openLibs {
		return lua.OpenLibs
	}
	return lua.Default
}

func newHealthExportCommand(env *environment) *cobra.Command {
	var (
		format   string
		addons   []string
		folder   string
		openLibs bool
	)
	cmd := &cobra.Command{
		Use:   "export [KIND...]",
		Short: "Print the health scripts for argocd-cm, Helm, Kustomize or the Argo CD operator",
		Long: `Print the health scripts as a merge patch for argocd-cm, as values for the Argo CD Helm chart, as a patch for
Kustomize, or as a merge patch for the ArgoCD object of the Argo CD operator.

There are scripts for ` + strings.Join(healthscripts.Kinds(), ", ") + `.
All are printed unless some are named. --scripts adds your own, which win for the same kind.`,
		Example: `  # Install every script
  appsetstatus health export > health.yaml
  kubectl patch configmap argocd-cm -n argocd --type merge --patch-file health.yaml

  # Only the script for sets, as values for the Argo CD Helm chart
  appsetstatus health export ApplicationSet -o helm

  # Under the Argo CD operator, which removes from argocd-cm what its object does not have
  appsetstatus health export ApplicationSet -o operator > health.yaml
  kubectl patch argocd argocd -n argocd --type merge --patch-file health.yaml

  # With your own scripts, from scripts/GROUP/KIND/health.lua
  appsetstatus health export --scripts scripts/

  # Also judge a kubebuilder-declarative-pattern add-on
  appsetstatus health export --addon addons.example.com/Dashboard`,
		ValidArgs: healthscripts.Kinds(),
		RunE: func(_ *cobra.Command, kinds []string) error {
			return env.ExportHealth(kinds, addons, folder, luaEnvironment(openLibs), format)
		},
	}
	addOutputFlag(cmd, &format, "patch", "helm", "kustomize", "operator")
	cmd.Flags().StringVar(&folder, "scripts", "", "also print the scripts in `DIR`/GROUP/KIND/health.lua")
	cmd.Flags().BoolVar(&openLibs, "open-libs", false, "set useOpenLibs for the scripts of --scripts")
	cmd.Flags().StringSliceVar(&addons, "addon", nil, "bind the script for kubebuilder-declarative-pattern add-ons to `GROUP/KIND`; may be repeated")
	return cmd
}

func newHealthEvalCommand(env *environment) *cobra.Command {
	var (
		eval     command.EvalOptions
		openLibs bool
	)
	cmd := &cobra.Command{
		Use:   "eval (FILE | - | TYPE/NAME)...",
		Short: "Print the health of objects as Argo CD would judge it",
		Long: `Print the health of the objects in a file, on standard input or in the cluster, as Argo CD would judge it.

The scripts are those of 'health export' unless others are given. A kind without a script gets gitops-engine's own
check, if there is one. Scripts get the libraries that they would get in argocd-cm: no string, math or os.
With --hooks, --set-hook or --application-hook, the controller's hooks run instead, with its inputs and limits.
The exit code is 0 whatever the health, and 1 if a script fails.`,
		Example: `  # A live set
  appsetstatus health eval applicationset/shop -n argocd

  # A script in the making, on an object in a file
  appsetstatus health eval --script health.lua database.yaml

  # A hook in the making, on a live set and its Applications
  appsetstatus health eval --set-hook mostly-ready.lua applicationset/shop -n argocd

  # With the scripts that are installed
  kubectl get configmap argocd-cm -n argocd -o yaml > argocd-cm.yaml
  kubectl get applications -n argocd -o yaml | appsetstatus health eval --argocd-cm argocd-cm.yaml -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			eval.Libraries = luaEnvironment(openLibs)
			return env.EvalHealth(cmd.Context(), args, eval)
		},
	}
	addOutputFlag(cmd, &eval.Format, "text", "json")
	cmd.Flags().StringArrayVarP(&eval.Files, "filename", "f", nil, "a `FILE` of objects, or - for standard input")
	cmd.Flags().StringVar(&eval.Script, "script", "", "run the script in this `FILE` on every object")
	cmd.Flags().StringVar(&eval.ConfigMap, "argocd-cm", "", "take the scripts from the ConfigMap or patch in this `FILE`, with its useOpenLibs settings")
	cmd.Flags().StringVar(&eval.Folder, "scripts", "", "take the scripts from `DIR`/GROUP/KIND/health.lua; those of --argocd-cm come first")
	cmd.Flags().BoolVar(&openLibs, "open-libs", false, openLibsUsage)
	cmd.Flags().BoolVar(&eval.NamedHooks, "hooks", false, "run the hooks that the set names, in place of Argo CD's scripts")
	cmd.Flags().StringVar(&eval.HookFiles.Set, "set-hook", "", "run the hook in this `FILE` on the set")
	cmd.Flags().StringVar(&eval.HookFiles.Application, "application-hook", "", "run the hook in this `FILE` on each Application")
	cmd.Flags().StringVar(&eval.HookNamespace, "argocd-namespace", "", "the namespace of a live set's hooks (default: the set's)")
	for _, ofHooks := range []string{"hooks", "set-hook", "application-hook"} {
		for _, ofScripts := range []string{"script", "scripts", "argocd-cm", "open-libs"} {
			cmd.MarkFlagsMutuallyExclusive(ofHooks, ofScripts)
		}
	}
	cmd.MarkFlagsMutuallyExclusive("script", "argocd-cm")
	cmd.MarkFlagsMutuallyExclusive("script", "scripts")
	return cmd
}

func newHealthTestCommand(env *environment) *cobra.Command {
	var (
		openLibs bool
		verbose  bool
	)
	cmd := &cobra.Command{
		Use:   "test DIR",
		Short: "Run every health_test.yaml below a directory",
		Long: `Run every health_test.yaml below a directory on the health.lua beside it. The format is Argo CD's:

  tests:
  - inputPath: testdata/ready.yaml
    healthStatus: {status: Healthy, message: All replicas are up}

Scripts get the libraries that they would get in argocd-cm. A table that starts with
"hooks: {set: FILE, application: FILE}" tests the controller's hooks instead, on files of a set and its Applications.
The exit code is 1 if a case fails.`,
		Example: `  # Test scripts that are meant for argocd-cm
  appsetstatus health test scripts/

  # Test scripts that run with useOpenLibs, or that are bundled with Argo CD
  appsetstatus health test --open-libs resource_customizations/`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.TestHealth(cmd.Context(), args[0], luaEnvironment(openLibs), verbose)
		},
	}
	cmd.Flags().BoolVar(&openLibs, "open-libs", false, openLibsUsage)
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list the cases that pass too")
	return cmd
}
