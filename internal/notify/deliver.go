package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/schedule"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

const (
	maxConcurrentSends = 4
	// maxStatusBatch is how many statuses a set sends, one after the other, before it decides again.
	maxStatusBatch = 10
	sendTimeout    = time.Minute
	firstRetry     = 2 * time.Second
	lastRetry      = 5 * time.Minute
)

// afterHost finds the path and query of a URL, where chat services have their tokens.
var afterHost = regexp.MustCompile(`(://[^/\s"]+)/[^\s"]*`)

// attempt is the delivery of a change, from its first try until one succeeds or it is no longer called for.
type attempt struct {
	inFlight bool
	// content and settings are those of the last try. Others are worth a try at once.
	content  string
	settings *settings
	delay    time.Duration
	// retryAt is zero after a refusal that is final.
	retryAt time.Time
	// problem is empty unless the last try failed. It goes into an Event, which the set's tenant can read.
	problem string
}

// content tells the changes of one key apart, but not by what varies while a failure lasts.
func (c change) content() string {
	if c.commit != nil {
		return string(c.commit.status.State) + c.commit.status.Description
	}
	return fmt.Sprint(c.notice.trigger, c.notice.stage, c.notice.reason, c.repeat)
}

func (c change) isPendingStatus() bool {
	return c.commit != nil && c.commit.status.State == scm.CommitPending
}

// dispatch starts the deliveries that are due. It needs the state's mutex, and returns when the next one is due, and why
// deliveries have failed.
func (n *Notifier) dispatch(ctx context.Context, state *setState, changes []change, s *settings) (retryAt time.Time, problems []string) {
	// Results go before the statuses that only say to wait.
	changes = slices.Concat(
		slices.DeleteFunc(slices.Clone(changes), change.isPendingStatus),
		slices.DeleteFunc(changes, func(c change) bool { return !c.isPendingStatus() }))
	due, now := map[string]bool{}, time.Now()
	var batch []change
	for _, c := range changes {
		due[c.key] = true
		a := cmp.Or(state.attempts[c.key], &attempt{})
		if a.problem != "" && len(problems) < maxProblems && !slices.Contains(problems, a.problem) {
			problems = append(problems, a.problem)
		}
		switch pausedUntil := state.statusesPausedUntil[c.isPendingStatus()]; {
		case a.inFlight:
		case c.notice == nil && c.commit == nil:
			state.recordChange(c.key, c.next)
		case a.settings == s && a.content == c.content() && !schedule.Reached(a.retryAt, now):
			retryAt = schedule.Earliest(retryAt, a.retryAt)
		case c.commit != nil && now.Before(pausedUntil):
			retryAt = schedule.Earliest(retryAt, pausedUntil)
		case c.commit != nil && (state.sendingStatuses || len(batch) == maxStatusBatch):
		default:
			a.inFlight, a.settings, a.content = true, s, c.content()
			if state.attempts[c.key] = a; c.commit != nil {
				batch = append(batch, c)
			} else {
				n.inFlight.Go(func() { n.deliverNotice(ctx, state, c, s) })
			}
		}
	}
	if len(batch) > 0 {
		state.sendingStatuses = true
		n.inFlight.Go(func() { n.deliverStatuses(ctx, state, batch, s) })
	}
	maps.DeleteFunc(state.attempts, func(key string, a *attempt) bool { return !due[key] && !a.inFlight })
	return retryAt, problems
}

// recordChange needs the mutex.
func (state *setState) recordChange(key string, next *recordEntry) {
	state.sent.set(key, next)
	state.unsaved = true
	delete(state.attempts, key)
}

// finish ends a try. The problem is empty if it succeeded.
func (state *setState) finish(c change, problem string, final bool) {
	state.mutex.Lock()
	defer state.mutex.Unlock()
	a := state.attempts[c.key]
	a.inFlight, a.problem, a.retryAt = false, problem, time.Time{}
	switch {
	case problem == "" && c.repeat:
		a.delay, a.retryAt = 0, time.Now().Add(alertRepeatInterval)
	case problem == "":
		state.recordChange(c.key, c.next)
	case !final:
		a.delay = min(max(2*a.delay, firstRetry), lastRetry)
		a.retryAt = time.Now().Add(a.delay)
	}
}

func (n *Notifier) deliverNotice(ctx context.Context, state *setState, c change, s *settings) {
	defer n.queue.Add(state.key)
	name := c.notice.to.Service
	err := n.try(ctx, s.services[name].slots, func(ctx context.Context) error {
		m, err := s.format(c.notice)
		if err != nil {
			n.logOnce(fmt.Sprintf("Sending the built-in message, since %s has a mistake: %s", configMapName, s.redact(err.Error())))
		}
		trustedCertificates.Store(&s.certificates)
		return s.services[name].deliver(ctx, m)
	})
	n.observe(state, c.notice.trigger.String(), name, err, s)
	switch {
	case err == nil:
		state.finish(c, "", false)
	case isFinal(err):
		state.finish(c, fmt.Sprintf("the service %q refused a message, which is not tried again; the controller's log says why", name), true)
	default:
		state.finish(c, fmt.Sprintf("the service %q did not take a message, which is tried again; the controller's log says why", name), false)
	}
}

// deliverStatuses stops at the first status that the provider's limits postpone.
func (n *Notifier) deliverStatuses(ctx context.Context, state *setState, batch []change, s *settings) {
	request := scm.Request{Namespace: state.key.Namespace, SetName: state.key.Name}
	var postponedUntil time.Time
	for ; len(batch) > 0; batch = batch[1:] {
		c, info := batch[0], new(scm.RepositoryInfo)
		lookUp := c.commit.status.SHA == ""
		err := n.try(ctx, make(chan struct{}, 1), func(ctx context.Context) (err error) {
			if lookUp {
				*info, err = n.Providers.DescribeRepository(ctx, request, c.commit.target)
				return err
			}
			return n.Providers.SetCommitStatus(ctx, request, c.commit.target, c.commit.status)
		})
		refusal, refused := errors.AsType[*scm.StatusError](err)
		if refused && !refusal.RetryAt.IsZero() {
			postponedUntil = refusal.RetryAt
			break
		}
		n.observe(state, "commit-status", "", err, s)
		if err != nil {
			state.finish(c, err.Error(), refused && refusal.Final)
			continue
		}
		if lookUp {
			c.next = &recordEntry{DefaultBranch: cmp.Or(info.DefaultBranch, "main")}
		}
		state.finish(c, "", false)
	}
	defer n.queue.Add(state.key)
	state.mutex.Lock()
	defer state.mutex.Unlock()
	state.sendingStatuses = false
	if len(batch) > 0 {
		state.statusesPausedUntil[batch[0].isPendingStatus()] = postponedUntil
	}
	for _, c := range batch {
		state.attempts[c.key].inFlight, state.attempts[c.key].retryAt = false, time.Now()
	}
}

func (n *Notifier) observe(state *setState, trigger, service string, err error, s *settings) {
	result := "Success"
	if err != nil {
		result = "Failure"
		n.Logger.Error(withoutSecrets(err, s), "Not delivered", "applicationset", state.key, "trigger", trigger, "service", service)
	}
	n.deliveries.WithLabelValues(trigger, service, result).Inc()
}

// try gives up on a service that hangs, and survives one that panics. The engine cannot be interrupted, so the slot stays
// taken until it returns.
func (n *Notifier) try(ctx context.Context, slots chan struct{}, send func(context.Context) error) error {
	select {
	case slots <- struct{}{}:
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
				done <- fmt.Errorf("the client failed: %v", cause)
			}
			<-slots
		}()
		if err := n.Leads(); err != nil {
			done <- err
			return
		}
		done <- send(sending)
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
