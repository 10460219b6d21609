package crds

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// State is how a CRD compares with what [Install] would make of it.
type State int

// The states.
const (
	Missing State = iota
	// Stock is the ApplicationSet CRD without the additions.
	Stock
	// OtherVersion has the fields of another release.
	OtherVersion
	Current
)

// States has those of the ApplicationSet CRD and the report CRD.
type States struct{ Set, Report State }

// Inspect only reads.
func Inspect(ctx context.Context, config *rest.Config) (states States, err error) {
	c, err := connect(config)
	if err != nil {
		return states, err
	}
	if states.Set, err = c.inspect(ctx, SetName, setState); err == nil {
		states.Report, err = c.inspect(ctx, reportName, reportState)
	}
	return states, err
}

func (c *cluster) inspect(ctx context.Context, name string, judge func(*definition) State) (State, error) {
	live, err := c.get(ctx, name)
	if apierrors.IsNotFound(err) {
		return Missing, nil
	} else if err != nil {
		return Missing, err
	}
	return judge(live), nil
}

func setState(live *definition) State {
	stock := live.DeepCopy()
	if retract(stock); equality.Semantic.DeepEqual(live, stock) {
		return Stock
	}
	if extend(stock) != nil || !equality.Semantic.DeepEqual(live, stock) {
		return OtherVersion
	}
	return Current
}

func reportState(live *definition) State {
	if !equality.Semantic.DeepEqual(live.Spec.Versions, reportDefinition().Spec.Versions) {
		return OtherVersion
	}
	return Current
}
