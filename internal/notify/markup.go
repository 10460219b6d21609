package notify

import (
	"html"
	"regexp"
	"strings"
	"unicode"
)

// markup is the way in which a service reads a message, and so what keeps a name or an error from being more than text.
type markup int

const (
	verbatim markup = iota
	markdown
	slackMarkup
	htmlMarkup
)

const zeroWidthSpace = "\u200b"

var (
	mention     = regexp.MustCompile(`(^|[^\pL\pN])@+`)
	slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

func markupOf(kind string, isHTML bool) markup {
	switch kind {
	case "slack":
		return slackMarkup
	case "email":
		if isHTML {
			return htmlMarkup
		}
		return verbatim
	case "awssqs", "newrelic", "pagerduty", "pagerdutyv2", "pushover":
		return verbatim
	default:
		return markdown
	}
}

// quote takes what a tenant wrote. In a chat it becomes a code span, whose content is defused too, since not every
// service looks for mentions only outside of code.
func (m markup) quote(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	switch {
	case text == "" || m == verbatim:
		return text
	case m == htmlMarkup:
		return html.EscapeString(text)
	case m == slackMarkup:
		text = slackEscape.Replace(text)
	default:
		text = strings.ReplaceAll(text, "<", "<"+zeroWidthSpace)
	}
	return "`" + mention.ReplaceAllString(strings.ReplaceAll(text, "`", "'"), "$0"+zeroWidthSpace) + "`"
}

// paragraphs joins lines that are already fit for the service.
func (m markup) paragraphs(lines []string) string {
	switch m {
	case htmlMarkup:
		return strings.Join(lines, "<br>\n")
	case markdown:
		return strings.Join(lines, "\n\n") // Teams ignores a single line break.
	default:
		return strings.Join(lines, "\n")
	}
}
