// Package webhook refreshes the ApplicationSets that an event of GitHub, GitLab or Azure DevOps concerns. A payload is
// never trusted for more than that: the refreshed set reads its sources itself.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// Path is where events are posted.
const Path = "/api/webhook"

const (
	defaultParallelism = 50
	defaultQueueSize   = 10_000
	// Matching a set can mean running a generator, so one whose source hangs must not hold up the rest.
	setsAtOnce   = 8
	matchTimeout = time.Minute
)

// Options configure a Handler. The numbers may be zero, for their defaults.
type Options struct {
	// Installation has the secrets, in argocd-secret, and the size limit, in argocd-cm. Both are read for each request.
	Installation argo.Installation
	// Generator runs the first child of a matrix, to learn which repositories the second one reads.
	Generator LeafFinder
	// Sets lists the sets that may be refreshed. They are not changed.
	Sets func(ctx context.Context) ([]argo.ApplicationSet, error)
	// Followed, if set, returns the branches, tags and ranges that the releases of a set follow.
	Followed func(set *argo.ApplicationSet) map[argo.Reference]bool
	// Refresh asks for a set to read its sources anew. It is called concurrently.
	Refresh func(ctx context.Context, set *argo.ApplicationSet) error
	// Parallelism is how many events are matched at once.
	Parallelism int
	// QueueSize is how many events may wait.
	QueueSize int
}

// LeafFinder finds the generators of a set, as [generate.Generator.Leaves] does.
type LeafFinder interface {
	Leaves(ctx context.Context, request generate.Request, wanted ...generate.Kind) iter.Seq[generate.Leaf]
}

// Handler accepts events at [Path]. They wait in a queue until Start works them off.
type Handler struct {
	options Options
	queue   chan *event
}

// NewHandler returns a Handler.
func NewHandler(options Options) *Handler {
	if options.Parallelism <= 0 {
		options.Parallelism = defaultParallelism
	}
	return &Handler{options: options, queue: make(chan *event, cmp.Or(options.QueueSize, defaultQueueSize))}
}

// refusal is an error whose message is for the sender. Any other error is ours, and is only logged.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func badRequest(format string, args ...any) error {
	return &refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != Path {
		http.NotFound(w, r)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "events must be posted", http.StatusMethodNotAllowed)
		return
	}
	err := h.accept(w, r)
	if refused, ok := errors.AsType[*refusal](err); ok {
		log.FromContext(r.Context()).Info("Refused a webhook event", "cause", refused.message)
		http.Error(w, refused.message, refused.status)
	} else if err != nil {
		log.FromContext(r.Context()).Error(err, "Cannot check a webhook event")
		http.Error(w, "the webhook's settings cannot be read; see the controller's log", http.StatusServiceUnavailable)
	}
}

func (h *Handler) accept(w http.ResponseWriter, r *http.Request) error {
	sender := senderOf(r.Header)
	secrets, err := h.readSecrets(r.Context(), sender.secretKeys)
	if err != nil {
		return err
	}
	body, err := h.readBody(w, r)
	if err != nil {
		return err
	}
	if len(secrets) > 0 && !sender.authentic(r, body, secrets) {
		return badRequest("the signature, token or password is missing or wrong")
	}
	if len(secrets) == 0 && r.Header.Get(gitHubEventHeader) == gitHubPackageEvent {
		return badRequest("package events are handled only if argocd-secret has %s", gitHubSecret)
	}
	e, err := sender.parse(r.Header, body)
	if err != nil || e == nil {
		return err
	}
	select {
	case h.queue <- e:
		return nil
	default:
		return &refusal{http.StatusServiceUnavailable, "too many events are waiting"}
	}
}

func (h *Handler) readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	limit, err := h.maxPayloadBytes(r.Context())
	if err != nil {
		return nil, err
	}
	tooLarge := &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("the payload has more than %d bytes (webhook.maxPayloadSizeMB)", limit)}
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge
	}
	if err != nil {
		return nil, badRequest("the payload is incomplete")
	}
	return body, nil
}

// Start works off events until ctx ends. Those still waiting are dropped; polling makes up for them.
func (h *Handler) Start(ctx context.Context) error {
	var workers sync.WaitGroup
	for range h.options.Parallelism {
		workers.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case e := <-h.queue:
					h.refreshConcerned(ctx, e)
				}
			}
		})
	}
	workers.Wait()
	return nil
}

// NeedLeaderElection tells controller-runtime to start the handler on every replica, since any may be sent an event.
func (*Handler) NeedLeaderElection() bool { return false }

func (h *Handler) refreshConcerned(ctx context.Context, e *event) {
	sets, err := h.options.Sets(ctx)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the ApplicationSets for a webhook event")
		return
	}
	var group errgroup.Group
	group.SetLimit(setsAtOnce)
	for i := range sets {
		group.Go(func() error {
			if set := &sets[i]; h.concerns(ctx, e, set) {
				if err := h.options.Refresh(ctx, set); err != nil {
					return fmt.Errorf("%s/%s: %w", set.Namespace, set.Name, err)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		log.FromContext(ctx).Error(err, "Cannot refresh an ApplicationSet for a webhook event")
	}
}

func (h *Handler) concerns(ctx context.Context, e *event, set *argo.ApplicationSet) bool {
	if h.options.Followed != nil && e.movesAny(h.options.Followed(set)) {
		return true
	}
	spec, err := set.ParseSpec()
	if err != nil {
		return false // The set's status says so.
	}
	ctx, cancel := context.WithTimeout(ctx, matchTimeout)
	defer cancel()
	kinds := []generate.Kind{e.generator}
	if e.generator != generate.KindOCI {
		kinds = append(kinds, generate.KindPlugin)
	}
	for leaf := range h.options.Generator.Leaves(ctx, generate.Request{Set: set, Spec: spec}, kinds...) {
		if leaf.Kind == generate.KindPlugin {
			// Nobody knows what a plugin reads. As in Argo CD, one in another position waits for its poll.
			if leaf.TopLevel || leaf.SecondInMatrix {
				return true
			}
		} else if e.concernsJSON(leaf.Spec) {
			return true
		}
	}
	return false
}
