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
	markdown markup = iota
	verbatim
	slackMarkup
	htmlMarkup
	// cardMarkup is the Markdown of an Adaptive Card, which has links but no code spans.
	cardMarkup
	// telegramMarkup refuses a message with an odd underscore.
	telegramMarkup
)

const zeroWidthSpace = "\u200b"

var (
	mention     = regexp.MustCompile(`(^|[^\pL\pN])@+`)
	slackEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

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
	case m == cardMarkup:
		text = strings.ReplaceAll(text, "](", "]"+zeroWidthSpace+"(")
		fallthrough
	default:
		text = strings.ReplaceAll(text, "<", "<"+zeroWidthSpace)
	}
	return "`" + mention.ReplaceAllString(strings.ReplaceAll(text, "`", "'"), "$0"+zeroWidthSpace) + "`"
}

func (m markup) link(address string) string {
	if m == telegramMarkup {
		return strings.ReplaceAll(address, "_", `\_`)
	}
	return address
}

// paragraphs joins lines that are already fit for the service.
func (m markup) paragraphs(lines []string) string {
	switch m {
	case htmlMarkup:
		return strings.Join(lines, "<br>\n")
	case markdown, cardMarkup:
		return strings.Join(lines, "\n\n") // Teams ignores a single line break.
	default:
		return strings.Join(lines, "\n")
	}
}

// shorten cuts the middle out of a text of more than limit bytes: an error starts with its place and ends with its cause.
func shorten(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	half := max(limit-len(ellipsis), 0) / 2
	return strings.ToValidUTF8(text[:half], "") + ellipsis + strings.ToValidUTF8(text[len(text)-half:], "")
}
