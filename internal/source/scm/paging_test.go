package scm

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// pages serves GitHub's pull requests: of each page, their numbers and its Link header.
func pages(content func(page int) (numbers []int, link string)) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		numbers, link := content(max(number(request, "page"), 1))
		body := []object{}
		for _, number := range numbers {
			body = append(body, object{"number": number})
		}
		w.Header().Set("Link", link)
		writeJSON(w, http.StatusOK, body)
	}
}

func linkTo(page int) string { return fmt.Sprintf(`<?page=%d>; rel="next"`, page) }

func TestPagesThatNeverEnd(t *testing.T) {
	for name, test := range map[string]struct {
		content func(int) ([]int, string)
		reason  appsetstatus.Reason
	}{
		"the same page":         {func(page int) ([]int, string) { return []int{1, 2}, linkTo(page + 1) }, appsetstatus.ReasonSourceUnavailable},
		"a circle":              {func(page int) ([]int, string) { return []int{page}, linkTo(page%3 + 1) }, appsetstatus.ReasonSourceUnavailable},
		"empty pages":           {func(page int) ([]int, string) { return nil, linkTo(page + 1) }, appsetstatus.ReasonSourceUnavailable},
		"new items":             {func(page int) ([]int, string) { return []int{page}, linkTo(page + 1) }, appsetstatus.ReasonLimitExceeded},
		"a link without a page": {func(int) ([]int, string) { return []int{1}, `<?after=abc>; rel="next"` }, appsetstatus.ReasonSourceUnavailable},
		"an item without an id": {func(int) ([]int, string) { return []int{1, 0}, "" }, appsetstatus.ReasonSourceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, pages(test.content), goodToken, Options{MaxItems: 200})
			failure(t, test.reason)(f.run(t, githubPulls))
			assert.LessOrEqual(t, len(f.seen()), 201)
		})
	}
}

func TestItemsThatMoveToTheNextPageAreListedOnce(t *testing.T) {
	content := [][]int{{5, 4}, {}, {4, 3}, {3}}
	f := newFixture(t, pages(func(page int) ([]int, string) {
		if page == len(content) {
			return content[page-1], `<?page=1>; rel="prev"`
		}
		return content[page-1], linkTo(page + 1)
	}), goodToken, Options{})
	assert.Equal(t, []string{"5", "4", "3"}, f.keys(t, githubPulls))
}

func TestTheSamePageDoesNotMakeUpGiteasTotal(t *testing.T) {
	f := newFixture(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Total-Count", "2")
		writeJSON(w, http.StatusOK, []object{{"number": 1}})
	}), goodToken, Options{})
	assert.Contains(t, failure(t, appsetstatus.ReasonSourceUnavailable)(f.run(t, giteaPulls)), "the pages repeat")
}

func TestHugeItemsOnManyPagesAreRefused(t *testing.T) {
	title := strings.Repeat("x", maxListingBytes/4)
	_, err := collect(&call{Client: NewClient(installationOf(), Options{})}, func(cursor string) (page[pullRequest], error) {
		next := pageNumber(cursor) + 1
		return page[pullRequest]{[]pullRequest{{number: int64(next), title: title}}, strconv.Itoa(next)}, nil
	})
	assert.Contains(t, failure(t, appsetstatus.ReasonLimitExceeded)(nil, err), "page 4: the listing is larger")
}

func TestARateLimitReadsTheSameWhereverItStrikes(t *testing.T) {
	var messages []string
	for _, request := range []string{"page=2", "/cart/", "/ledger/"} {
		f := newFixture(t, mockGitHub(shop()), goodToken, Options{})
		f.fail(request, refusing(http.StatusForbidden, "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "600"))
		messages = append(messages, failure(t, appsetstatus.ReasonRateLimited)(f.run(t, githubRepos)))
	}
	assert.Equal(t, []string{messages[0], messages[0], messages[0]}, messages)
}

func FuzzNumberedPage(f *testing.F) {
	f.Add(`<https://example.com/?page=1>; rel="prev", <https://example.com/?a=b,c&page=3>; rel="next"`, "")
	f.Add(`<%zz>; rel=next`, "2")
	f.Fuzz(func(t *testing.T, link, next string) {
		current, err := numberedPage([]branch{}, http.Header{"Link": {link}, "X-Next-Page": {next}})
		if err == nil && current.next != "" {
			require.Positive(t, pageNumber(current.next))
		}
	})
}
