// Package crds installs and removes the CustomResourceDefinitions that appsetstatus needs.
//
// Everything that it adds to Argo CD's ApplicationSet CRD is marked inside spec.versions, which Kubernetes replaces as
// a whole. So an Argo CD upgrade takes the marks away with the additions, and no record can go stale.
package crds

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// Mode is the mode of the controller that the CRDs are for.
type Mode string

// The modes.
const (
	// Manage needs the status fields in the ApplicationSet CRD.
	Manage Mode = "manage"
	// Observe leaves Argo CD's CRDs alone.
	Observe Mode = "observe"
)

// Action is what became of a CRD, in words for a person.
type Action string

// The actions.
const (
	Created   Action = "created"
	Updated   Action = "updated"
	Extended  Action = "extended with the status fields"
	Restored  Action = "restored"
	Deleted   Action = "deleted"
	Unchanged Action = "unchanged"
	InUse     Action = "kept: sets, Applications or projects still exist"
)

// Change is what became of one CRD.
type Change struct {
	Name   string
	Action Action
}

// Install makes the cluster ready for a controller in the given mode, and returns once the API server serves the result.
// It writes nothing that is already in place. The changes made before an error are returned with it.
func Install(ctx context.Context, config *rest.Config, mode Mode) ([]Change, error) {
	wanted := allDefinitions()
	if mode == Observe {
		wanted = []*definition{reportDefinition()}
	} else if mode != Manage {
		return nil, fmt.Errorf("unknown mode %q: want %s or %s", mode, Manage, Observe)
	}
	c, err := connect(config)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, crd := range wanted {
		action, err := c.install(ctx, crd)
		if err != nil {
			return changes, fmt.Errorf("install CRD %s: %w", crd.Name, err)
		}
		changes = append(changes, Change{crd.Name, action})
	}
	for _, change := range changes {
		if err := c.finish(ctx, change.Name); err != nil {
			return changes, err
		}
	}
	return changes, nil
}

func allDefinitions() []*definition {
	return append(minimalDefinitions(), reportDefinition(), ownDefinition("applicationsetreleases"), ownDefinition("applicationsetrequests"))
}

// install creates wanted or brings it up to date. A CRD of Argo CD's gets at most the additions.
func (c *cluster) install(ctx context.Context, wanted *definition) (Action, error) {
	if err := extend(wanted); err != nil {
		return "", err
	}
	action := Updated
	changed, err := c.edit(ctx, wanted.Name, func(live *definition) error {
		if live.DeletionTimestamp != nil {
			return errTerminating
		}
		if !isOwn(live) && !isMinimal(live) {
			action = Extended
			return extend(live)
		}
		live.Spec.Names, live.Spec.Versions = wanted.Spec.Names, wanted.Spec.Versions
		return nil
	})
	switch {
	case apierrors.IsNotFound(err):
		return Created, c.client.Create(ctx, wanted)
	case !changed:
		return Unchanged, err
	}
	return action, err
}

// Uninstall undoes [Install] in either mode. The only objects that it deletes are of our own kinds.
func Uninstall(ctx context.Context, config *rest.Config) ([]Change, error) {
	c, err := connect(config)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, crd := range allDefinitions() {
		action, err := c.uninstall(ctx, crd.Name)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return changes, fmt.Errorf("uninstall CRD %s: %w", crd.Name, err)
		}
		changes = append(changes, Change{crd.Name, action})
	}
	return changes, nil
}

func (c *cluster) uninstall(ctx context.Context, name string) (Action, error) {
	live, err := c.get(ctx, name)
	if err != nil {
		return "", err
	}
	if isOwn(live) {
		return Deleted, c.delete(ctx, live)
	}
	if !isMinimal(live) {
		return c.restore(ctx, name)
	}
	// The three are of no use apart, so objects of one kind keep them all.
	used, err := c.hasObjects(ctx, minimalDefinitions())
	if err != nil {
		return "", err
	}
	if used {
		_, err := c.restore(ctx, name)
		return InUse, err
	}
	return Deleted, c.delete(ctx, live)
}

// Restore takes the additions off the ApplicationSet CRD, as observe mode wants it, and leaves every other CRD alone.
func Restore(ctx context.Context, config *rest.Config) (Change, error) {
	c, err := connect(config)
	if err != nil {
		return Change{}, err
	}
	action, err := c.restore(ctx, SetName)
	if err != nil {
		return Change{}, fmt.Errorf("restore CRD %s: %w", SetName, err)
	}
	return Change{SetName, action}, nil
}

func (c *cluster) restore(ctx context.Context, name string) (Action, error) {
	changed, err := c.edit(ctx, name, func(live *definition) error {
		retract(live)
		return nil
	})
	if err != nil || !changed {
		return Unchanged, err
	}
	return Restored, c.finish(ctx, name)
}

// Replace gives a CRD the versions of crd, or creates it, as an Argo CD upgrade does. It returns once they are served.
func Replace(ctx context.Context, config *rest.Config, crd *apiextensionsv1.CustomResourceDefinition) error {
	c, err := connect(config)
	if err != nil {
		return err
	}
	_, err = c.edit(ctx, crd.Name, func(live *definition) error {
		live.Spec.Versions = crd.Spec.Versions
		return nil
	})
	if apierrors.IsNotFound(err) {
		err = c.client.Create(ctx, crd.DeepCopy())
	}
	if err != nil {
		return fmt.Errorf("replace CRD %s: %w", crd.Name, err)
	}
	return c.finish(ctx, crd.Name)
}
