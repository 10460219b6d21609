package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

// DescribeOptions are the flags of describe.
type DescribeOptions struct {
	All, Parameters bool
	// Check is for generating the parameters.
	Check check.Options
}

// Describe explains a set, or one of its Applications.
func (e *Environment) Describe(ctx context.Context, args []string, flags DescribeOptions) error {
	client, query, err := e.connect(args)
	if err != nil {
		return err
	}
	query.AllEntries = true
	options := e.viewOptions()
	options.Unfold = flags.All

	var match setclient.Match
	match.Set, err = client.Get(ctx, query)
	switch {
	case err != nil && len(args) == 1:
		match, err = e.search(ctx, client, query, args[0], err)
	case err != nil:
	case len(args) > 1:
		match.Entry, err = findEntry(match.Set, args[1])
	case flags.Parameters:
		err = errors.New("--parameters needs the name of an Application after that of the set")
	default:
		_, err := io.WriteString(e.Out, view.Describe(match.Set, options))
		return err
	}
	if err != nil {
		return err
	}
	if _, err := io.WriteString(e.Out, view.DescribeApplication(match.Set, match.Entry, options)); err != nil || !flags.Parameters {
		return err
	}
	return e.printParameters(ctx, match.Set, match.Entry, flags.Check)
}

// search looks among the entries of all sets for a text that names no set, for the reason noSet.
func (e *Environment) search(ctx context.Context, client *setclient.Client, query setclient.Query, text string, noSet error) (setclient.Match, error) {
	// What stands before a slash may be a directory, and no namespace that the user may read.
	if !errors.Is(noSet, setclient.ErrNotFound) && !apierrors.IsForbidden(noSet) {
		return setclient.Match{}, noSet
	}
	_, home, err := e.Cluster()
	if err != nil {
		return setclient.Match{}, err
	}
	query.Name = ""
	for _, query.Namespace = range slices.Compact([]string{home, query.Namespace}) {
		found, _ := client.List(ctx, query) // If they cannot be listed, noSet says more.
		if matches := setclient.Find(found, text); len(matches) > 0 {
			return onlyMatch(matches, text)
		}
	}
	if errors.Is(noSet, setclient.ErrNotFound) {
		noSet = fmt.Errorf("%w, and no set in %q lists an Application of that name or origin", noSet, home)
	}
	return setclient.Match{}, noSet
}

// printParameters generates them again, because status has no room for them and must hold nothing secret.
func (e *Environment) printParameters(ctx context.Context, set *setclient.Set, entry appsetstatus.Entry, options check.Options) (err error) {
	if options.Cluster, _, err = e.Cluster(); err != nil {
		return err
	}
	encoded, err := json.Marshal(set)
	if err != nil {
		return err
	}
	parameters, err := check.Parameters(ctx, encoded, entry.Origin, options)
	if err != nil {
		return err
	}
	document, err := toyaml.Document(parameters)
	if err != nil {
		return err
	}
	_, err = io.WriteString(e.Out, view.Parameters(document, view.Detect(e.Out)))
	return err
}

func onlyMatch(matches []setclient.Match, text string) (setclient.Match, error) {
	if len(matches) > 1 {
		return setclient.Match{}, fmt.Errorf("%q fits %d Applications; name the set and one of them:\n%s", text, len(matches), view.Matches(matches))
	}
	return matches[0], nil
}

func findEntry(set *setclient.Set, name string) (appsetstatus.Entry, error) {
	if matches := setclient.Find([]setclient.Set{*set}, name); len(matches) > 0 {
		match, err := onlyMatch(matches, name)
		return match.Entry, err
	}
	if phase, message := set.Verdict(); phase == setclient.NoStatus || phase == setclient.Stale || phase == setclient.NoController {
		return appsetstatus.Entry{}, fmt.Errorf("the set %q lists no Application %q: %s", set.Name, name, message)
	}
	return appsetstatus.Entry{}, fmt.Errorf("the set %q lists no Application %q", set.Name, name)
}
