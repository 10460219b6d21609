package notify

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

const (
	// slotsPerService bounds the requests to one service, and so those that one which hangs can hold for ever.
	slotsPerService = 4
	sendTimeout     = time.Minute
	firstRetry      = 2 * time.Second
	lastRetry       = 5 * time.Minute
)

// afterHost finds the path and query of a URL, where chat services have their tokens.
var afterHost = regexp.MustCompile(`(://[^/\s"]+)/[^\s"]*`)

type semaphore chan struct{}

func newSemaphore() semaphore { return make(semaphore, slotsPerService) }

// attempt is the delivery of a change, from its first try until one succeeds or it is no longer called for.
type attempt struct {
	inFlight bool
	// settings are those of the last try. Others may have mended it.
	settings *settings
	delay    time.Duration
	retryAt  time.Time
	// problem is empty until a try has failed.
	problem string
}

// delivery is one try.
type delivery struct {
	trigger, service string
	slots            semaphore
	send             func(context.Context) error
	// explain words a failure for an Event, which the set's tenant can read.
	explain func(error) string
}

// dispatch needs the setState's mutex. It returns when the next retry is due, and why deliveries have failed.
func (n *Notifier) dispatch(ctx context.Context, state *setState, changes []change, s *settings) (retryAt time.Time, problems []string) {
	due := map[string]bool{}
	for _, c := range changes {
		a := state.attempts[c.key]
		switch {
		case a != nil && a.inFlight:
		case c.notice == nil && c.commit == nil:
			state.sent.set(c.key, c.next)
			state.unsaved = true
			continue
		case a != nil && a.settings == s && time.Now().Before(a.retryAt):
			retryAt = schedule.Earliest(retryAt, a.retryAt)
		default:
			if a == nil {
				a = &attempt{}
				state.attempts[c.key] = a
			}
			a.inFlight = true
			a.settings = s
			n.inFlight.Go(func() { n.deliver(ctx, state, c, s) })
		}
		due[c.key] = true
		if a.problem != "" && len(problems) < maxProblems && !slices.Contains(problems, a.problem) {
			problems = append(problems, a.problem)
		}
	}
	for key, a := range state.attempts {
		if !due[key] && !a.inFlight {
			delete(state.attempts, key)
		}
	}
	return retryAt, problems
}

func (n *Notifier) deliver(ctx context.Context, state *setState, c change, s *settings) {
	d := n.newDelivery(state, c, s)
	err := n.try(ctx, d)
	result := "Success"
	if err != nil {
		result = "Failure"
		n.Logger.Error(withoutSecrets(err, s), "Not delivered", "applicationset", state.key, "trigger", d.trigger, "service", d.service)
	}
	n.deliveries.WithLabelValues(d.trigger, d.service, result).Inc()

	state.mutex.Lock()
	defer state.mutex.Unlock()
	defer n.queue.Add(state.key)
	if err == nil {
		state.sent.set(c.key, c.next)
		state.unsaved = true
		delete(state.attempts, c.key)
		return
	}
	a := state.attempts[c.key]
	a.inFlight = false
	a.delay = min(max(2*a.delay, firstRetry), lastRetry)
	a.retryAt = time.Now().Add(a.delay)
	a.problem = d.explain(err)
}

func (n *Notifier) newDelivery(state *setState, c change, s *settings) delivery {
	if commit := c.commit; commit != nil {
		return delivery{trigger: "commit-status", slots: state.commitSlots, explain: error.Error, send: func(ctx context.Context) error {
			return n.Providers.SetCommitStatus(ctx, state.key.Namespace, state.key.Name, commit.target, commit.status)
		}}
	}
	name := c.notice.to.Service
	slots, _ := n.slots.LoadOrStore(name, newSemaphore())
	return delivery{
		trigger: c.notice.trigger.String(), service: name, slots: slots.(semaphore),
		explain: func(error) string {
			return fmt.Sprintf("the service %q did not take a message, which is tried again; the controller's log says why", name)
		},
		send: func(ctx context.Context) error {
			m, err := s.format(c.notice)
			if err != nil {
				n.logOnce(fmt.Sprintf("Sending the built-in message, since %s has a mistake: %s", configMapName, s.redact(err.Error())))
			}
			return s.services[name].send(ctx, m)
		},
	}
}

// try gives up on a service that hangs. The engine cannot be interrupted, so the slot stays taken until it returns.
func (n *Notifier) try(ctx context.Context, d delivery) error {
	select {
	case d.slots <- struct{}{}:
	case <-time.After(sendTimeout):
		return errors.New("earlier deliveries have not ended yet")
	case <-ctx.Done():
		return ctx.Err()
	}
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("internal error: %v", cause)
			}
			<-d.slots
		}()
		if err := n.Leads(); err != nil {
			done <- err
			return
		}
		done <- d.send(sending)
	}()
	select {
	case err := <-done:
		return err
	case <-sending.Done():
		return errors.New("no answer came in time")
	}
}

// withoutSecrets also covers a token that the ConfigMap has in a URL as it is.
func withoutSecrets(err error, s *settings) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	return errors.New(afterHost.ReplaceAllString(s.redact(err.Error()), "$1/…"))
}
