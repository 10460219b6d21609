// Package sourceproxy lets generators that run in a worker read their sources through its parent, which keeps the credentials,
// the connections and the caches.
package sourceproxy

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/worker"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

type digest = [sha256.Size]byte

// slowQuestion may need the network. It is asked once in a reading, however often the job begins.
type slowQuestion interface {
	ask(ctx context.Context, h *Host) (any, error)
}

// quickQuestion is about a tree that is at hand.
type quickQuestion interface{ answer(h *Host) *worker.Answer }

// reply answers a slowQuestion.
type reply struct {
	JSON []byte
	Err  *wire.Error
}

// exchange is a slowQuestion with what became of it.
type exchange struct {
	question slowQuestion
	answer   worker.Answer
	digest   digest
	noted    bool
}

// Host answers the questions of one reading of a set's sources, one at a time.
type Host struct {
	ctx       context.Context
	sources   *generate.Generator
	readAfter time.Time
	// room is how many more bytes of questions and replies it may hold.
	room int64

	exchanges map[digest]*exchange
	trees     map[openTree]git.Tree
	asked     []*exchange
	unsteady  bool
}

// NewHost returns a host that uses no answer of a source from before readAfter, and holds at most maxBytes of them.
func NewHost(ctx context.Context, sources *generate.Generator, readAfter time.Time, maxBytes int64) *Host {
	return &Host{
		ctx: ctx, sources: sources, readAfter: readAfter, room: maxBytes,
		exchanges: map[digest]*exchange{}, trees: map[openTree]git.Tree{},
	}
}

// Answer is for [worker.Job].
func (h *Host) Answer(question any) *worker.Answer {
	if quick, ok := question.(quickQuestion); ok {
		return quick.answer(h)
	}
	e := h.exchange(question.(slowQuestion))
	// A commit stands for its files, so they need not be fetched to know that they are the same.
	if _, isPrefetch := question.(prefetch); !isPrefetch && !e.noted {
		e.noted = true
		h.asked = append(h.asked, e)
	}
	return &e.answer
}

func (h *Host) exchange(question slowQuestion) *exchange {
	encoded, _ := json.Marshal(question) // Questions hold only text and flags.
	key := sha256.Sum256(fmt.Appendf(encoded, "%T", question))
	if known := h.exchanges[key]; known != nil {
		return known
	}
	h.room -= int64(len(encoded))
	ready := make(chan struct{})
	e := &exchange{question: question, answer: worker.Answer{Ready: ready}}
	h.exchanges[key] = e
	go func() {
		defer close(ready)
		body, err := h.ask(question)
		failure := wire.FromError(err)
		e.answer.Value = reply{JSON: body, Err: failure}
		if failure == nil {
			e.digest = sha256.Sum256(body)
		} else {
			e.digest = sha256.Sum256(fmt.Appendf(nil, "%#v", *failure))
		}
	}()
	return e
}

func (h *Host) ask(question slowQuestion) (body []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = internalError(cause)
		}
	}()
	value, err := question.ask(h.ctx, h)
	if err != nil {
		return nil, err
	}
	if body, err = json.Marshal(value); err != nil {
		return nil, internalError(err)
	}
	if h.room -= int64(len(body)); h.room < 0 {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded,
			"the requests to the set's sources and their replies take more than half of its limit of memory (--max-set-memory-bytes)")
	}
	return body, nil
}

func internalError(cause any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, "internal error: %v", cause)
}

// Record is what a job asked its sources, with a digest of each answer.
type Record struct {
	questions []slowQuestion
	answers   []digest
	// Unsteady says that the same answers need not give the same files, as when one could not be read.
	Unsteady bool
}

// Record is to be called once the job has ended.
func (h *Host) Record() Record {
	record := Record{Unsteady: h.unsteady}
	for _, e := range h.asked {
		record.questions = append(record.questions, e.question)
		record.answers = append(record.answers, e.digest)
	}
	return record
}

// Unchanged asks the sources again, and reports whether they answer as they did. It stops at the first that does not,
// since the later questions may depend on that one.
func (h *Host) Unchanged(record Record) bool {
	for i, question := range record.questions {
		e := h.exchange(question)
		if <-e.answer.Ready; e.digest != record.answers[i] {
			return false
		}
	}
	return true
}
