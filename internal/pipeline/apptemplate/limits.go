package apptemplate

import (
	"bytes"
	"cmp"
	"time"

	yamlnode "go.yaml.in/yaml/v3"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// The limits that a zero [Limits] stands for.
const (
	DefaultMaxBytes = 1 << 20
	DefaultTimeout  = 5 * time.Second
)

// Limits bound one rendering.
type Limits struct {
	// MaxBytes bounds the result.
	MaxBytes int
	// Timeout bounds the CPU time. It is for a worker's parent to enforce.
	Timeout time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{cmp.Or(max(l.MaxBytes, 0), DefaultMaxBytes), cmp.Or(max(l.Timeout, 0), DefaultTimeout)}
}

func (l Limits) tooLarge(what string) error {
	return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "%s exceeds the limit of %d bytes (--max-application-bytes)", what, l.MaxBytes)
}

// run is one rendering of one row, and what it has spent.
type run struct {
	Limits
	params  map[string]any
	written int
	// field is the path of the text that is being rendered.
	field string
	gaps  []gap
}

func newRun(params map[string]any, t traits, l Limits) *run {
	if t.mutates {
		params = cloneMap(params)
	}
	return &run{Limits: l, params: params}
}

func (r *run) write(size int) error {
	if r.written += size; r.written > r.MaxBytes {
		return r.tooLarge("the rendered text")
	}
	return nil
}

// AliasesExceed reports whether a YAML text has aliases with which it expands to more than maxBytes.
func AliasesExceed(text []byte, maxBytes int64) (bool, error) {
	if !bytes.Contains(text, []byte("&")) || !bytes.Contains(text, []byte("*")) {
		return false, nil
	}
	var document yamlnode.Node
	if err := yamlnode.Unmarshal(text, &document); err != nil {
		return false, err
	}
	return expandedSize(&document, map[*yamlnode.Node]int64{}, maxBytes) > maxBytes, nil
}

// expandedSize is about the length of a node with its aliases written out, or any number above limit.
func expandedSize(node *yamlnode.Node, anchors map[*yamlnode.Node]int64, limit int64) int64 {
	if node.Kind == yamlnode.AliasNode {
		// An alias follows its anchor, whose size is known unless it contains itself, which the decoder refuses.
		return 1 + anchors[node.Alias]
	}
	size := int64(len(node.Value)) + 1
	for _, child := range node.Content {
		if size += expandedSize(child, anchors, limit); size > limit {
			break
		}
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}
