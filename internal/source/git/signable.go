package git

import (
	"fmt"
	"strings"
)

// signable is a commit or a tag, split as gitformat-signature(5) describes.
type signable struct {
	// title names it in messages.
	title string
	// payload is all that the signature covers.
	payload, signature string
	// The rest is set for a commit.
	hash, message string
	parents       []string
}

func parseCommit(hash, content string) signable {
	headers, message, _ := strings.Cut(content, "\n\n")
	commit := signable{title: "the commit " + hash, hash: hash, message: message}
	var payload, signature strings.Builder
	var header string
	for line := range strings.Lines(headers + "\n") {
		name, value, _ := strings.Cut(line, " ")
		if name != "" { // Otherwise the line continues a header.
			header = name
		}
		switch header {
		case "gpgsig":
			signature.WriteString(value)
		case "gpgsig-sha256":
		default:
			payload.WriteString(line)
		}
		if name == "parent" {
			commit.parents = append(commit.parents, strings.TrimSpace(value))
		}
	}
	commit.payload = payload.String() + "\n" + message
	commit.signature = signature.String()
	return commit
}

func parseTag(content string) signable {
	_, name, _ := strings.Cut(content, "\ntag ")
	name, _, _ = strings.Cut(name, "\n")
	tag := signable{title: fmt.Sprintf("the tag %q", name), payload: content}
	if end := strings.LastIndex(content, "\n-----BEGIN "); end >= 0 {
		tag.payload = content[:end+1]
		tag.signature = content[end+1:]
	}
	return tag
}
