package crds

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	pollInterval = 250 * time.Millisecond
	pollTimeout  = 2 * time.Minute
)

// waitUntilServed waits until clients can find a CRD's kind, with the status fields that it has now. The Established
// condition would not do: it stays True while the API server still prunes by the schema before.
func (c *cluster) waitUntilServed(ctx context.Context, name string) error {
	err := poll(ctx, func(ctx context.Context) error {
		crd, err := c.get(ctx, name)
		if err != nil {
			return err
		}
		if err := c.checkDiscovered(crd); err != nil {
			return err
		}
		if name != SetName && name != reportName {
			return nil // We write no status that they could prune.
		}
		return c.checkPublished(ctx, crd)
	})
	if err != nil {
		return fmt.Errorf("wait for CRD %s: %w", name, err)
	}
	return nil
}

func (c *cluster) checkDiscovered(crd *definition) error {
	// The error may be about another group, such as that of a metrics server that is down.
	_, lists, err := c.discovery.ServerGroupsAndResources()
	for _, list := range lists {
		if list.GroupVersion == crd.Spec.Group+"/"+argo.GroupVersion.Version &&
			slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == crd.Spec.Names.Plural }) {
			return nil
		}
	}
	return errors.Join(errors.New("the API server does not list it"), err)
}

// checkPublished compares with the OpenAPI document, which every user may read.
func (c *cluster) checkPublished(ctx context.Context, crd *definition) error {
	body, err := c.discovery.RESTClient().Get().AbsPath("/openapi/v3/apis", crd.Spec.Group, argo.GroupVersion.Version).
		SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return fmt.Errorf("read the OpenAPI document: %w", err)
	}
	var document struct {
		Components struct {
			Schemas map[string]struct {
				Properties struct {
					Status jsonSchema `json:"status"`
				} `json:"properties"`
			} `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(body, &document); err != nil {
		return fmt.Errorf("read the OpenAPI document: %w", err)
	}
	group := strings.Split(crd.Spec.Group, ".")
	slices.Reverse(group)
	published, ok := document.Components.Schemas[strings.Join(append(group, argo.GroupVersion.Version, crd.Spec.Names.Kind), ".")]
	if v := findVersion(crd); ok && v != nil {
		stored := rootSchema(v).Properties["status"]
		if slices.Equal(fieldPaths(&stored), fieldPaths(&published.Properties.Status)) {
			return nil
		}
	}
	return errors.New("the API server does not publish its schema")
}

// poll calls check until it passes. When time is up, it returns the last complaint.
func poll(ctx context.Context, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, pollTimeout, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil && last != nil {
		return fmt.Errorf("%w: %w", last, err)
	}
	return err
}
