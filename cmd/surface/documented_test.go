package main

import (
	"context"
	"io/fs"

	engine "github.com/argoproj/gitops-engine/pkg/health"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/check"
	"github.com/appsetstatus/appsetstatus/appsetstatus/controller"
	"github.com/appsetstatus/appsetstatus/appsetstatus/hooks"
	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/lua"
)

// The Go names that the released docs show, and what it takes to call them. A break fails to compile.
var (
	_ func(appsetstatus.Input) appsetstatus.Status                                       = appsetstatus.Compute
	_ func(appsetstatus.Status, []appsetstatus.ApplicationSetReport) appsetstatus.Status = appsetstatus.Assemble
	_ func(appsetstatus.Reason, string, string, string) string                           = appsetstatus.Reason.RemedyFor

	_ func(context.Context, []string, check.Options) (*check.Result, error) = check.Run
	_ func(context.Context, *rest.Config, controller.Options) error         = controller.Run
	_ func() controller.Options                                             = controller.DefaultOptions
	_                                                                       = []controller.Mode{controller.Manage, controller.Observe}
	_ func(context.Context, hooks.Input) (hooks.Output, error)              = hooks.Evaluate

	_ engine.HealthOverride                                                          = health.Scripts{}
	_ func(map[string]string) (health.Scripts, error)                                = health.FromConfigMap
	_ func(fs.FS, lua.Environment) (health.Scripts, error)                           = health.FromFolder
	_ func(health.Scripts, *unstructured.Unstructured) (*engine.HealthStatus, error) = health.Scripts.Evaluate
	_ func() fs.FS                                                                   = lua.Scripts
)
