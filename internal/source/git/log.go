package git

import (
	"context"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
)

const (
	// logDepth is how many commits a log has at most.
	logDepth      = 20
	logEntryBytes = 256
)

// LogEntry is one commit of a log.
type LogEntry struct {
	Revision string `json:"revision"`
	Subject  string `json:"subject"`
	Author   string `json:"author"`
}

// Log implements Describer, with one fetch for all who share the commit.
func (c *Client) Log(ctx context.Context, request Request) ([]LogEntry, error) {
	remote, err := c.remoteFor(ctx, request)
	if err != nil {
		return nil, err
	}
	key := "log " + remote.key + " " + request.Revision
	return cache.Get(ctx, c.cache, key, cache.Freshness{FailureAfter: request.ListedAfter}, func(ctx context.Context) (log []LogEntry, bytes int64, _ error) {
		clone := c.newClone(remote, logDepth, request.Revision)
		var output []byte
		err := clone.hold(ctx, func() (err error) {
			defer clone.discard()
			if _, err = clone.download(ctx, true); err == nil {
				output, err = c.gitIn(clone.dir).Output(ctx, "log", "-z", "--first-parent", "--max-count="+strconv.Itoa(logDepth),
					"--format=%H%n%an%n%s", "--end-of-options", request.Revision)
			}
			return err
		})
		for record := range gitcmd.Records(output) {
			revision, rest, _ := strings.Cut(record, "\n")
			author, subject, _ := strings.Cut(rest, "\n")
			log = append(log, LogEntry{strings.Clone(revision), firstLine(subject), firstLine(author)})
		}
		return log, int64(len(log)) * logEntryBytes, err
	})
}
