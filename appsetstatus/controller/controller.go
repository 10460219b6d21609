// Package controller runs the ApplicationSet controller in a Go program.
package controller

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/internal/controller"
)

type (
	// Options configure [Run]. Start from [DefaultOptions]; `appsetstatus controller --help` explains each one.
	Options = controller.Options
	// Mode says whether the controller writes Applications.
	Mode = controller.Mode
	// GitOptions configure the git generator.
	GitOptions = controller.GitOptions
	// SCMOptions configure the scmProvider and pullRequest generators.
	SCMOptions = controller.SCMOptions
	// Limits keep one set from exhausting the controller.
	Limits = controller.Limits
)

const (
	// Manage replaces Argo CD's ApplicationSet controller.
	Manage = controller.Manage
	// Observe runs beside it, and writes only its own conditions, reports and Events.
	Observe = controller.Observe
)

// DefaultOptions returns the defaults of the command line.
func DefaultOptions() Options { return controller.DefaultOptions() }

// Run runs the controller until ctx ends. In manage mode it stands by, and only observes, while Argo CD's
// ApplicationSet controller has replicas.
func Run(ctx context.Context, restConfig *rest.Config, options Options) error {
	return controller.Run(ctx, restConfig, options)
}
