package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

func newInventoryCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "inventory",
		Short: "Print the clusters and projects of an Argo CD without secrets, for check",
		Long: `Print the clusters and projects of an Argo CD as manifests to commit. With them among its inputs, check runs
clusters generators and knows every destination and project, without a cluster.

A cluster keeps its name, server, project, labels and annotations, and loses its credentials. A label or an annotation
that looks like a secret is masked, with a note. For rendering manifests, it also has the version and the APIs of
Argo CD's own cluster, and the settings of argocd-cm for Helm and Kustomize. The namespace is argocd unless -n names another.`,
		Example: `  appsetstatus inventory --context prod > inventory.yaml
  appsetstatus check . --offline`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, _, err := env.Cluster()
			if err != nil {
				return err
			}
			manifests, notes, err := check.Inventory(cmd.Context(), config, cmp.Or(*env.connection.Namespace, "argocd"))
			if err != nil {
				return err
			}
			for _, note := range notes {
				_, _ = fmt.Fprintln(env.ErrOut, "note:", view.Text(note))
			}
			_, err = io.WriteString(env.Out, manifests)
			return err
		},
	}
}
