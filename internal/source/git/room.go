package git

import (
	"io"
	"sync"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// repliesInRoom is how many replies of the largest size may be read at once.
const repliesInRoom = 4

// room bounds the replies that are being read, each and together. Nobody waits for room: when it runs out the largest
// reply fails, so one that stalls or never ends cannot delay a smaller one.
type room struct {
	maxReplyBytes int64

	mu     sync.Mutex
	claims map[*claim]int64
	bytes  int64
}

// claim is what one conversation has read.
type claim struct {
	room *room
	fail func(error)
}

func newRoom(maxReplyBytes int64) *room {
	return &room{maxReplyBytes: maxReplyBytes, claims: map[*claim]int64{}}
}

// claim returns an empty claim, which the caller must release. fail must not block.
func (r *room) claim(fail func(error)) *claim {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := &claim{room: r, fail: fail}
	r.claims[c] = 0
	return c
}

func (c *claim) release() {
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	c.room.drop(c)
}

func (r *room) drop(c *claim) {
	r.bytes -= r.claims[c]
	delete(r.claims, c)
}

func (c *claim) grow(bytes int64) {
	r := c.room
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, open := r.claims[c]; !open {
		return
	}
	r.claims[c] += bytes
	r.bytes += bytes
	if r.claims[c] > r.maxReplyBytes {
		r.drop(c)
		c.fail(tooLarge("the server's reply", r.maxReplyBytes))
	}
	for r.bytes > repliesInRoom*r.maxReplyBytes {
		var largest *claim
		for other, size := range r.claims {
			if size > r.claims[largest] {
				largest = other
			}
		}
		r.drop(largest)
		largest.fail(appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded,
			"the server's reply was the largest of those being read, which together took over %d times --max-git-fetch-bytes", repliesInRoom))
	}
}

func (c *claim) Write(p []byte) (int, error) {
	c.grow(int64(len(p)))
	return len(p), nil
}

// meter counts a reply. The claim's fail must end it.
func (c *claim) meter(reply io.Reader) io.Reader { return io.TeeReader(reply, c) }
