package scm

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	pageSize = 100
	// maxListingBytes bounds what is kept of all pages, each of which may be just under the limit of a reply.
	maxListingBytes = 64 << 20
	// maxEmptyPages allows for services that drop hidden items from a page after cutting it.
	maxEmptyPages = 100
	// parallelRequests is low because services punish bursts.
	parallelRequests = 4
)

// listed is an item of a listing. Its key is empty when the reply lacked what identifies it.
type listed interface{ key() string }

// page is a part of a listing. Items is nil only if the reply held no list, and next is empty on the last page.
type page[T listed] struct {
	items []T
	next  string
}

// collect reads every page, starting with the empty cursor. Only a failure of the first page can count as absent.
func collect[T listed](c *call, read func(cursor string) (page[T], error)) ([]T, error) {
	listing := listing[T]{maxItems: c.options.MaxItems, keys: map[string]bool{}, cursors: map[string]bool{}}
	for number, cursor := 1, ""; ; number++ {
		current, err := read(cursor)
		if err == nil {
			err = listing.add(current)
		}
		switch {
		case err != nil && number == 1:
			return nil, err
		case err != nil:
			return nil, during(fmt.Sprintf("page %d", number), err)
		case current.next == "":
			return listing.items, nil
		}
		cursor = current.next
	}
}

type listing[T listed] struct {
	items                       []T
	keys, cursors               map[string]bool
	maxItems                    int
	bytes, emptyPages, lastSize int
}

// add skips items that it has seen, since an item that is added during a listing pushes another onto the next page.
func (l *listing[T]) add(current page[T]) error {
	if current.items == nil {
		return errMalformed
	}
	before := len(l.items)
	for _, item := range current.items {
		key := item.key()
		if key == "" {
			return errMalformed
		}
		if !l.keys[key] {
			l.keys[key] = true
			l.items = append(l.items, item)
		}
	}
	size, _ := fmt.Fprint(io.Discard, l.items[before:], current.next)
	l.bytes += size
	if len(current.items) == 0 {
		l.emptyPages++
	}
	repeated := len(current.items) > 0 && len(l.items) == before && len(current.items) == l.lastSize
	switch {
	case len(l.items) > l.maxItems:
		return tooManyItems(l.maxItems)
	case l.bytes > maxListingBytes:
		return sourceerr.LimitExceeded("the listing is larger than %d bytes", maxListingBytes)
	case repeated, l.cursors[current.next], l.emptyPages > maxEmptyPages, len(l.cursors) > l.maxItems:
		return sourceerr.Unavailable("the pages repeat or never end")
	}
	l.cursors[current.next], l.lastSize = true, len(current.items)
	return nil
}

func tooManyItems(limit int) error {
	return sourceerr.LimitExceeded("more than %d items (--max-applications)", limit)
}

var nextLink = regexp.MustCompile(`<([^>]*)>[^<]*;\s*rel="?next\b`)

// numberedPage takes only the number from the link to the next page, because a server behind a proxy links to its public
// name. SDKs would take a link without a number for the end.
func numberedPage[T listed](items []T, header http.Header) (page[T], error) {
	next, link := header.Get("X-Next-Page"), nextLink.FindStringSubmatch(strings.Join(header.Values("Link"), ","))
	if next == "" && link == nil {
		return page[T]{items: items}, nil
	}
	if next == "" {
		if parsed, err := url.Parse(link[1]); err == nil {
			next = parsed.Query().Get("page")
		}
	}
	if pageNumber(next) < 1 {
		return page[T]{}, sourceerr.Unavailable("the link to the next page has no page number")
	}
	return page[T]{items, next}, nil
}

// pageNumber is zero for the first page.
func pageNumber(cursor string) int {
	number, _ := strconv.Atoi(cursor)
	return number
}

// flatMap joins the results of a few calls at a time, in order. Of several failures it returns the first in that order,
// so that the message does not depend on timing.
func flatMap[From, To any](ctx context.Context, inputs []From, one func(context.Context, From) ([]To, error)) ([]To, error) {
	results, failures := make([][]To, len(inputs)), make([]error, len(inputs))
	var failed atomic.Bool
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i := 0; i < len(inputs) && !failed.Load(); i++ {
		group.Go(func() error {
			if results[i], failures[i] = one(ctx, inputs[i]); failures[i] != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	_ = group.Wait()
	var joined []To
	for i, result := range results {
		if failures[i] != nil {
			return nil, failures[i]
		}
		joined = append(joined, result...)
	}
	return joined, nil
}
