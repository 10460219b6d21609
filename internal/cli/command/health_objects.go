package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/restmapper"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/cli/healthtest"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

// readObjects reads the files, and then the arguments: each a file, "-", or TYPE/NAME of a live object.
func (e *Environment) readObjects(ctx context.Context, files, args []string) ([]*unstructured.Unstructured, error) {
	if len(files)+len(args) == 0 {
		return nil, errors.New("name a file, - for standard input, or a live object as TYPE/NAME")
	}
	var objects []*unstructured.Unstructured
	for i, source := range slices.Concat(files, args) {
		var found []*unstructured.Unstructured
		var err error
		switch {
		case source == "-":
			found, err = healthtest.DecodeObjects("standard input", e.In)
		case i >= len(files) && namesLiveObject(source):
			found, err = e.liveObject(ctx, source)
		default:
			found, err = healthtest.ReadObjects(source)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// namesLiveObject tells TYPE/NAME from a path, also from that of a missing file.
func namesLiveObject(arg string) bool {
	_, err := os.Stat(arg)
	resource, name, _ := strings.Cut(arg, "/")
	return err != nil && strings.Trim(resource, ".") != "" && name != "" && !strings.Contains(name, "/") &&
		!slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

func (e *Environment) liveObject(ctx context.Context, reference string) ([]*unstructured.Unstructured, error) {
	config, namespace, err := e.Cluster()
	if err != nil {
		return nil, fmt.Errorf("%s is not a file, and %w", reference, err)
	}
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	resource, name, _ := strings.Cut(reference, "/")
	mapping, err := findResource(memory.NewMemCacheClient(api), resource)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", reference, err)
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	object, err := client.Resource(mapping.Resource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", reference, err)
	}
	if mapping.GroupVersionKind.GroupKind() == argo.SetKind.GroupKind() {
		e.noteLivenessOf(ctx, namespace+"/"+name)
	}
	return []*unstructured.Unstructured{object}, nil
}

// noteLivenessOf tells what a script cannot see. The health is what Argo CD would show either way, so a failure is a note too.
func (e *Environment) noteLivenessOf(ctx context.Context, name string) {
	_, set, err := e.getSet(ctx, []string{name}, false)
	if err != nil {
		_, _ = fmt.Fprintln(e.ErrOut, view.Text(fmt.Sprintf("note: %s: whether the controller is active cannot be told: %v", name, err)))
		return
	}
	e.noteLiveness(*set)
}

// findResource takes a type as kubectl does: singular, plural or short, with or without its group.
func findResource(api discovery.CachedDiscoveryInterface, resource string) (*meta.RESTMapping, error) {
	mapper := restmapper.NewShortcutExpander(restmapper.NewDeferredDiscoveryRESTMapper(api), api, nil)
	kind, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(resource)).WithVersion(""))
	if meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("the cluster has no resource type %q", resource)
	}
	if err != nil {
		return nil, err
	}
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}
