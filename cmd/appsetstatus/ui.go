package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/cli/webui"
)

// defaultUIPort is fixed, so that a link works for everybody who runs the command.
const defaultUIPort = 8470

type uiCommand struct {
	env           *environment
	port          int
	allNamespaces bool
	argoCDURL     string
}

func newUICommand(env *environment) *cobra.Command {
	ui := &uiCommand{env: env}
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a web page of the sets on this machine",
		Long: `Serve a web page that follows the sets live, with buttons to pause, resume, refresh, approve and confirm.

It listens on 127.0.0.1 only, and acts with the rights of your kubeconfig. The address that it prints has a token:
keep that to yourself. Links copied from the page have none.`,
		Example: `  # The sets of one namespace, or of all
  appsetstatus ui -n argocd
  appsetstatus ui -A --argocd-url https://argocd.example.com`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return ui.run(cmd.Context()) },
	}
	cmd.Flags().IntVar(&ui.port, "port", defaultUIPort, "port to listen on; 0 takes a free one")
	cmd.Flags().BoolVarP(&ui.allNamespaces, "all-namespaces", "A", false, "show the sets of every namespace")
	cmd.Flags().StringVar(&ui.argoCDURL, "argocd-url", "", "address of Argo CD, for links to Applications; the default is the url in argocd-cm")
	cmd.AddCommand(newUIExtensionCommand(env), newUIActionsCommand(env))
	return cmd
}

func (u *uiCommand) run(ctx context.Context) error {
	config, namespace, err := u.env.Cluster()
	if err != nil {
		return err
	}
	kubeconfig, _ := u.env.connection.ToRawKubeConfigLoader().RawConfig() // Cluster has read it.
	settings := webui.Settings{Context: cmp.Or(*u.env.connection.APIServer, *u.env.connection.Context, kubeconfig.CurrentContext), ArgoCDURL: u.argoCDURL}
	if !u.allNamespaces {
		settings.Namespace = namespace
	}
	if settings.ArgoCDURL == "" {
		settings.ArgoCDURL = webui.FindArgoCDURL(ctx, config, namespace)
	}
	server, err := webui.Listen(config, u.port, settings)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w; choose another with --port", err)
	}
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(u.env.Out, "Open this address. The page is served until you press Ctrl-C.\n\n  %s\n\n", server.URL())
	if settings.ArgoCDURL == "" {
		_, _ = fmt.Fprintln(u.env.ErrOut, "note: no url could be read from argocd-cm, so Applications have no links; --argocd-url gives them one")
	}
	return server.Serve(ctx)
}

func newUIExtensionCommand(env *environment) *cobra.Command {
	var archive bool
	cmd := &cobra.Command{
		Use:   "extension",
		Short: "Print the extension for Argo CD's web UI",
		Long: `Print the script that gives Argo CD's web UI a tab on each set, and a page of all sets.

argocd-server loads each regular file named extension*.js below /tmp/extensions.`,
		Example: `  # The script, for a ConfigMap
  appsetstatus ui extension > extension-appsetstatus.js

  # The archive for argocd-extension-installer
  appsetstatus ui extension --archive > extension.tar.gz`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if !archive {
				_, err := env.Out.Write(webui.Extension)
				return err
			}
			if view.IsTerminal(env.Out) {
				return errors.New("the archive is binary: redirect it to a file")
			}
			return webui.WriteArchive(env.Out)
		},
	}
	cmd.Flags().BoolVar(&archive, "archive", false, "print a tar.gz with the script in resources/")
	return cmd
}

func newUIActionsCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "actions",
		Short: "Print the resource actions for Argo CD as a patch for argocd-cm",
		Long:  "Print a merge patch for argocd-cm with the actions pause, resume, refresh, approve and confirm for ApplicationSets.",
		Example: `  appsetstatus ui actions > actions.yaml
  kubectl patch configmap argocd-cm -n argocd --type merge --patch-file actions.yaml`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			patch, err := webui.ActionsPatch()
			if err != nil {
				return err
			}
			_, err = env.Out.Write(patch)
			return err
		},
	}
}
