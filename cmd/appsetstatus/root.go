package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

const (
	programName = "appsetstatus"
	pluginName  = "kubectl appset"
)

// environment connects the commands to the cluster that kubectl's flags name.
type environment struct {
	command.Environment
	connection *genericclioptions.ConfigFlags
}

func newEnvironment(streams genericiooptions.IOStreams) *environment {
	connection := genericclioptions.NewConfigFlags(true)
	connection.CacheDir = nil // Nothing is cached on disk.
	env := &environment{connection: connection}
	env.Environment = command.Environment{IOStreams: streams, Interactive: view.IsTerminal(streams.In), Cluster: env.cluster}
	return env
}

// cluster returns the connection that the flags, the kubeconfig or the pod's service account give. The namespace is that
// of --namespace, else of the kubeconfig's context, else of the pod, else "default".
func (e *environment) cluster() (*rest.Config, string, error) {
	config, err := e.connection.ToRESTConfig()
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// With nothing configured, client-go falls back to localhost:8080, and the refused connection explains nothing.
	kubeconfig, _ := e.connection.ToRawKubeConfigLoader().RawConfig()
	if len(kubeconfig.Clusters) == 0 && *e.connection.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, "", errors.New("no cluster is configured: set KUBECONFIG or --kubeconfig")
	}
	config = rest.CopyConfig(config)
	config.UserAgent = programName + "/" + buildVersion()
	namespace, _, err := e.connection.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return config, namespace, nil
}

// invocation returns the name that users know the program by, and its arguments.
func invocation(commandLine []string) (name string, args []string) {
	switch strings.TrimSuffix(filepath.Base(commandLine[0]), ".exe") {
	case "kubectl-appset":
		return pluginName, commandLine[1:]
	case "kubectl_complete-appset":
		return pluginName, append([]string{cobra.ShellCompRequestCmd}, commandLine[1:]...)
	default:
		return programName, commandLine[1:]
	}
}

func newRootCommand(env *environment, name string) *cobra.Command {
	root := &cobra.Command{
		Use:   programName,
		Short: "See which stage each Application of an ApplicationSet has reached",
		Long: `See which stage each Application of an ApplicationSet has reached, and why it went no further.

Every connection flag of kubectl works, such as --as, --server, --token and --request-timeout.
The exit code is 0 for success, 1 for a bad verdict, and 2 when the command could not run.`,
		Example: `  # Check the sets in a directory before merging, without a cluster
  appsetstatus check appsets/

  # List every set, then find out what is wrong with one
  appsetstatus get -A
  appsetstatus describe shop -n argocd`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: name},
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(env.In)
	root.SetOut(env.Out)
	root.SetErr(env.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	addConnectionFlags(root, env)
	root.AddCommand(
		newCheckCommand(env),
		newInventoryCommand(env),
		newGetCommand(env),
		newDescribeCommand(env),
		newWaitCommand(env),
		newConfirmCommand(env),
		newReleasesCommand(env),
		newApproveCommand(env),
		newGateCommand(env),
		newPromoteCommand(env),
		newRollbackCommand(env),
		newHistoryCommand(env),
		newPauseCommand(env),
		newResumeCommand(env),
		newRefreshCommand(env),
		newUICommand(env),
		newControllerCommand(env),
		newDoctorCommand(env),
		newHandBackCommand(env),
		newCRDsCommand(env),
		newHealthCommand(env),
		newReleaseCommand(env),
		newVersionCommand(env),
	)
	addBuiltInCommands(root)
	finishExamples(root, name)
	return root
}

// addBuiltInCommands adds cobra's help and completion early, to give them examples like the rest.
func addBuiltInCommands(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  appsetstatus help check"
		case "completion":
			cmd.Example = `  # In bash, for this session
  source <(appsetstatus completion bash)

  # As a kubectl plugin, in every shell that has kubectl's completion
  cd "$(dirname "$(command -v kubectl-appset)")" && ln -s kubectl-appset kubectl_complete-appset`
			for _, shell := range cmd.Commands() {
				shell.Example = "  appsetstatus completion " + shell.Name()
			}
		}
	}
}

// addConnectionFlags keeps the rare ones out of the help, where they would bury a command's own.
func addConnectionFlags(root *cobra.Command, env *environment) {
	env.connection.AddFlags(root.PersistentFlags())
	root.PersistentFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"kubeconfig", "context", "namespace"}, flag.Name)
	})
}

// finishExamples lends a group of commands the examples of its first, and puts in the name that the program goes by.
func finishExamples(cmd *cobra.Command, name string) {
	if cmd.Example == "" && cmd.HasSubCommands() {
		cmd.Example = cmd.Commands()[0].Example
	}
	cmd.Example = strings.ReplaceAll(cmd.Example, " "+programName+" ", " "+name+" ")
	for _, child := range cmd.Commands() {
		finishExamples(child, name)
	}
}
