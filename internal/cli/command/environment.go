// Package command does the work of the commands that read or steer sets, once their flags are parsed.
package command

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Environment is what every command gets from outside.
type Environment struct {
	genericiooptions.IOStreams
	// Interactive is true when a person can answer on In.
	Interactive bool
	// Cluster returns the connection and the namespace that the user has chosen.
	Cluster func() (config *rest.Config, namespace string, err error)
}

// connect returns a client and a query for the set that the first argument names, as NAME or NAMESPACE/NAME. Without
// arguments the query is for all sets of the namespace.
func (e *Environment) connect(args []string) (*setclient.Client, setclient.Query, error) {
	config, namespace, err := e.Cluster()
	if err != nil {
		return nil, setclient.Query{}, err
	}
	query := setclient.Query{Namespace: namespace, Liveness: true}
	if len(args) > 0 {
		query.Name = args[0]
		if namespace, name, ok := strings.Cut(args[0], "/"); ok {
			query.Namespace, query.Name = namespace, name
		}
		if query.Namespace == "" || query.Name == "" {
			return nil, query, errors.New("name the set as NAME or NAMESPACE/NAME")
		}
	}
	client, err := setclient.NewClient(config)
	return client, query, err
}

// getSet connects, and reads the set that the first argument names.
func (e *Environment) getSet(ctx context.Context, args []string, allEntries bool) (*setclient.Client, *setclient.Set, error) {
	client, query, err := e.connect(args)
	if err != nil {
		return nil, nil, err
	}
	query.AllEntries = allEntries
	set, err := client.Get(ctx, query)
	return client, set, err
}

func (e *Environment) viewOptions() view.Options {
	return view.Options{Terminal: view.Detect(e.Out), Now: time.Now()}
}

// noteLiveness tells about the controllers of the sets on standard error, for outputs that have no place for it.
func (e *Environment) noteLiveness(found ...setclient.Set) {
	_, _ = io.WriteString(e.ErrOut, view.LivenessNotes(found))
}

// say prints a line that may hold users' text.
func (e *Environment) say(format string, args ...any) error {
	_, err := fmt.Fprintln(e.Out, view.Text(fmt.Sprintf(format, args...)))
	return err
}

// awaitAnswer returns the set of a query once it passes answered, or nil when time has run out.
func awaitAnswer(ctx context.Context, client *setclient.Client, query setclient.Query, timeout time.Duration, answered func(*setclient.Set) bool) (*setclient.Set, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for found, err := range client.Watch(limited, query) {
		if errors.Is(err, setclient.ErrNotFound) {
			return nil, Failed(fmt.Errorf("%s was deleted", query.Name))
		}
		if err == nil && answered(&found[0]) {
			return &found[0], nil
		}
	}
	if ctx.Err() != nil {
		return nil, errInterrupted
	}
	return nil, nil
}

// NextNames returns the names that may follow the arguments: of sets, and then of the set's Applications.
func (e *Environment) NextNames(ctx context.Context, args []string) ([]string, error) {
	client, query, err := e.connect(args)
	if err != nil {
		return nil, err
	}
	var names []string
	if len(args) == 0 {
		found, err := client.Names(ctx, query.Namespace)
		for _, set := range found {
			names = append(names, set.Name)
		}
		return names, err
	}
	query.AllEntries = true
	query.Liveness = false
	set, err := client.Get(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, entry := range set.Status.Applications {
		names = append(names, entry.Name)
	}
	return names, nil
}

// showAndAsk prints what a request would do, and unless yes is set, asks whether to make it.
func (e *Environment) showAndAsk(ctx context.Context, text, question string, yes bool) error {
	if _, err := io.WriteString(e.Out, text); err != nil || yes {
		return err
	}
	return e.askToApprove(ctx, question)
}

// askToApprove returns an error unless a person says yes.
func (e *Environment) askToApprove(ctx context.Context, question string) error {
	if !e.Interactive {
		return errors.New("there is no terminal to ask on: pass --yes to approve this list")
	}
	if _, err := fmt.Fprintf(e.ErrOut, "\n%s [y/N] ", question); err != nil {
		return err
	}
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(e.In).ReadString('\n') // No answer is no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-ctx.Done():
		return errInterrupted
	case answer := <-answers:
		if answer != "y" && answer != "yes" {
			return Failed(errors.New("nothing was approved"))
		}
		return nil
	}
}
