package notify

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestAFailureLinksToAPageThatItsRecipientMayOpen(t *testing.T) {
	s := newStory(t, "context", "argocdUrl: https://cd.example.com")
	s.set.Annotations = subscribed("platform")
	s.projects["books"] = &argo.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "books"}}
	s.own("cart", nil)
	links := map[string]string{}
	s.play(misspelt("cart", "web", "a"), misspelt("ledger", "books", "a"), misspelt("stray", "lost", "a"))
	s.sent = record{}
	for _, c := range decide(s.decisionInput).changes {
		links[c.notice.to.Recipient] = s.settings.payload(c.notice, verbatim, verbatim).Link
	}
	assert.Equal(t, map[string]string{
		"web":      "https://cd.example.com/applications/argocd/cart",
		"books":    "https://cd.example.com/settings/projects/books?tab=events",
		"lost":     "https://cd.example.com/applicationsets/argocd/shop",
		"platform": "https://cd.example.com/applicationsets/argocd/shop",
	}, links)
}
