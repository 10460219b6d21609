package git

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASignatureCoversAllButItself(t *testing.T) {
	const headers = "tree t\nparent a\nparent b\nmergetag object a\n parent x\n gpgsig y\n"
	const message = "subject\n\nparent c\ngpgsig z\n"
	commit := parseCommit("c0ffee", headers+"gpgsig BEGIN\n \n END\ngpgsig-sha256 BEGIN\n END\nlast header\n\n"+message)
	assert.Equal(t, signable{
		title: "the commit c0ffee", hash: "c0ffee", message: message, parents: []string{"a", "b"},
		payload: headers + "last header\n\n" + message, signature: "BEGIN\n\nEND\n",
	}, commit)

	const tag = "object a\ntype commit\ntag v1\n\n-----BEGIN quoted\n"
	assert.Equal(t, signable{title: `the tag "v1"`, payload: tag, signature: "-----BEGIN real\n"}, parseTag(tag+"-----BEGIN real\n"))
}
