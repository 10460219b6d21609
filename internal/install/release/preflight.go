package release

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/appsetstatus/appsetstatus/internal/argo/argodeploy"
	"github.com/appsetstatus/appsetstatus/internal/controller"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

// decisiveFlags decide which Applications are made, changed and deleted, and what tenants may reach.
var decisiveFlags = []string{
	"policy", "enable-policy-override", "dry-run", "preserved-annotations", "preserved-labels", "enable-progressive-syncs",
	"enable-new-git-file-globbing", "enable-git-submodules", "applicationset-namespaces",
	"enable-scm-providers", "allowed-scm-providers", "token-ref-strict-mode",
}

// preflight finds what would make a release harmful or useless. Its messages speak of the chart's values.
type preflight struct {
	Surroundings
	namespace                 string
	clusterWide, allowStandby bool
}

// run takes the controller's arguments and environment, and returns its options and every problem.
func (p preflight) run(arguments []string, getenv func(string) string) (controller.Options, error) {
	ours := controller.NewFlags()
	if err := ours.Set.Parse(arguments); err != nil {
		return controller.Options{}, fmt.Errorf("extraArgs: %w", err)
	}
	undecided := slices.DeleteFunc(slices.Clone(decisiveFlags), ours.Set.Changed)
	options, err := ours.Resolve(getenv, io.Discard)
	options.Namespace = p.namespace
	if policy, _ := plan.ParsePolicy(options.Policy); policy == plan.Sync { // No set can ask for more.
		undecided = slices.DeleteFunc(undecided, func(name string) bool { return name == "enable-policy-override" })
	}
	problems := []error{err, p.checkOptions(options)}
	for _, name := range []string{"shard", "shard-selector"} {
		if getenv(controller.VariableOf(name)) != "" {
			problems = append(problems, fmt.Errorf("%s could leave sets without a controller; use shards.names", controller.VariableOf(name)))
		}
	}
	for _, argoController := range p.ArgoControllers {
		if argoController.Running && options.Mode == controller.Manage && !p.allowStandby {
			problems = append(problems, fmt.Errorf("the ApplicationSet controller of Argo CD has replicas: to take over, first %s; "+
				"to run beside it, use --set mode=observe", p.howToStop(argoController)))
		}
		problems = append(problems, p.droppedSettings(argoController.Process, "Deployment "+argoController.Name, ours, undecided))
	}
	if p.Operator != nil {
		problems = append(problems, p.droppedSettings(p.Disabled, "spec.applicationSet of ArgoCD "+p.Operator.Name, ours, undecided), p.checkLostSettings(ours, options.Mode))
	}
	return options, errors.Join(problems...)
}

// CheckInstalled runs the checks of [Release.Prepare] on the process of an installed controller. It leaves out what the
// doctor sees for itself: a stand-by, and Pods that lack the rights to become ready.
func (s Surroundings) CheckInstalled(namespace string, process argodeploy.Process) (controller.Options, error) {
	check := preflight{Surroundings: s, namespace: namespace, clusterWide: true, allowStandby: true}
	flags := slices.DeleteFunc(process.Arguments, func(argument string) bool { return strings.HasPrefix(argument, "--namespace=") })
	return check.run(flags, func(name string) string { return process.Variables[name] })
}

func (p preflight) howToStop(argoController ArgoController) string {
	if p.Operator != nil {
		return "set spec.applicationSet.enabled to false in ArgoCD " + p.Operator.Name
	}
	return fmt.Sprintf("run 'kubectl scale deployment %s --replicas=0 -n %s'", argoController.Name, p.namespace)
}

// checkOptions says in the chart's words what it can, and leaves the rest to the controller's own validation.
func (p preflight) checkOptions(options controller.Options) error {
	other := slices.IndexFunc(options.SetNamespaces, func(pattern string) bool { return pattern != "" && pattern != p.namespace })
	switch {
	case other < 0:
	case !p.clusterWide:
		return fmt.Errorf("sets are allowed in %q (applicationsetcontroller.namespaces), but the controller would have rights only in %s: "+
			"use --set rbac.clusterWide=true", options.SetNamespaces[other], p.namespace)
	case options.SCM.Enabled && len(options.SCM.AllowedProviders) == 0:
		return errors.New("with sets in other namespaces, the controller starts only if applicationsetcontroller.allowed.scm.providers " +
			"is set or applicationsetcontroller.enable.scm.providers is false")
	}
	return options.Validate()
}

// checkLostSettings stops a first takeover after spec.applicationSet was removed, and the only record of the settings with it.
func (p preflight) checkLostSettings(ours *controller.Flags, mode controller.Mode) error {
	recorded := p.Operator.Spec.ApplicationSet != nil || len(p.ArgoControllers) > 0
	statesSCM := ours.Set.Changed("enable-scm-providers") || ours.Set.Changed("allowed-scm-providers")
	stated := ours.Set.Changed("policy") && statesSCM
	if recorded || stated || p.Installed || mode != controller.Manage {
		return nil
	}
	return fmt.Errorf("ArgoCD %s has no spec.applicationSet, so the policy and the allow-lists that its controller had cannot be told: "+
		"put them back there with enabled: false, or give --policy and either --allowed-scm-providers or --enable-scm-providers in extraArgs", p.Operator.Name)
}

// scriptsWouldLast refuses to write to argocd-cm what the operator would remove. It stops no later release, which may be
// the way back.
func (p preflight) scriptsWouldLast(scripts map[string]string) error {
	if p.Operator == nil || p.Installed {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(scripts)) {
		if p.Operator.Spec.ExtraConfig[key] != scripts[key] {
			return fmt.Errorf("the Argo CD operator would remove %s from argocd-cm again: set healthScripts.enabled=false, and once the "+
				"controller runs, patch ArgoCD %s with the output of 'appsetstatus health export ApplicationSet -o operator'", key, p.Operator.Name)
		}
	}
	return nil
}

// droppedSettings finds those that Argo CD's controller has from another place than argocd-cmd-params-cm.
func (p preflight) droppedSettings(process argodeploy.Process, place string, ours *controller.Flags, names []string) error {
	theirs := controller.NewFlags()
	theirs.Set.ParseErrorsAllowlist.UnknownFlags = true
	// A value that we cannot read, such as $(VARIABLE) of the downward API, must not stop a release. The others still count.
	_ = theirs.Set.ParseAll(process.Arguments, func(flag *pflag.Flag, value string) error {
		if !strings.Contains(value, "$(") {
			_ = theirs.Set.Set(flag.Name, value)
		}
		return nil
	})
	_, _ = theirs.Resolve(func(name string) string { return process.Variables[name] }, io.Discard)
	remedy := "move it to argocd-cmd-params-cm, or give that flag in extraArgs"
	if p.Operator != nil {
		remedy = "give that flag in extraArgs" // The operator would undo an edit of the ConfigMap.
	}
	var problems []error
	for _, name := range names {
		if flag := theirs.Set.Lookup(name); flag.Changed && flag.Value.String() != ours.Set.Lookup(name).Value.String() {
			problems = append(problems, fmt.Errorf("--%s=%s is set in %s, where the chart does not read it: %s",
				name, strings.Trim(flag.Value.String(), "[]"), place, remedy))
		}
	}
	return errors.Join(problems...)
}
