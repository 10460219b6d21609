package pipeline

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// digest is half of a SHA-256 sum. It is no array, since gob would send that byte by byte.
type digest struct{ High, Low uint64 }

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}
}

func (d digest) appendTo(buffer []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(buffer, d.High), d.Low)
}

// rowKey stands for a row.
type rowKey struct {
	// Content is of all that decides what becomes of it. It is zero for a row whose result is not to be used again.
	Content digest
	Origin  uint64
}

// rowHasher digests a row together with the parts of the set that decide what becomes of it.
type rowHasher struct {
	templates []digest
	// halves spares a matrix the work for all but the rows of its two generators.
	halves map[*generate.Row]rowKey
	buffer []byte
}

func newRowHasher(set *argo.ApplicationSet, spec *argo.SetSpec, generatorTemplates []json.RawMessage) rowHasher {
	// Without the generators, so that editing one element of a list renders one row.
	withoutGenerators := *spec
	withoutGenerators.Generators = nil
	common := appendValue(nil, []any{set.Namespace, set.Annotations[appsetstatus.AnnotationSyncWaves], set.Annotations[appsetstatus.AnnotationDependsOn] != "", apptemplate.KeepsMissing(set), withoutGenerators})
	hasher := rowHasher{halves: map[*generate.Row]rowKey{}}
	for _, template := range generatorTemplates {
		hasher.templates = append(hasher.templates, digestOf(slices.Concat(common, template)))
	}
	return hasher
}

func (h *rowHasher) key(row *generate.Row) rowKey {
	if row.First == nil {
		return h.keyOfJoined(h.templates[row.Template], row)
	}
	const oddMultiplier = 0x9e3779b97f4a7c15
	first, second := h.half(row.First), h.half(row.Second)
	h.buffer = h.templates[row.Template].appendTo(append(h.buffer[:0], 'P'))
	h.buffer = second.Content.appendTo(first.Content.appendTo(h.buffer))
	return rowKey{Content: digestOf(h.buffer), Origin: first.Origin*oddMultiplier + second.Origin}
}

func (h *rowHasher) half(row *generate.Row) rowKey {
	key, known := h.halves[row]
	if !known {
		key = h.keyOfJoined(digest{}, row)
		h.halves[row] = key
	}
	return key
}

func (h *rowHasher) keyOfJoined(template digest, row *generate.Row) rowKey {
	h.buffer = appendMap(template.appendTo(append(h.buffer[:0], 'R')), row.Params)
	if len(row.Warnings) > 0 {
		h.buffer = appendValue(h.buffer, row.Warnings)
	}
	return rowKey{Content: digestOf(h.buffer), Origin: digestOf([]byte(row.Origin)).High}
}

// appendValue encodes a value so that two values that a template could tell apart have different encodings.
func appendValue(buffer []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		return appendString(append(buffer, 's'), value)
	case map[string]any:
		return appendMap(append(buffer, 'M'), value)
	case map[string]string:
		return appendMap(append(buffer, 'm'), value)
	case []any:
		return appendList(append(buffer, 'L'), value)
	case []string:
		return appendList(append(buffer, 'l'), value)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		encoded = fmt.Appendf(nil, "%#v", value)
	}
	return appendString(fmt.Appendf(append(buffer, '?'), "%T:", value), string(encoded))
}

func appendString(buffer []byte, text string) []byte {
	return append(binary.AppendUvarint(buffer, uint64(len(text))), text...)
}

func appendMap[V any](buffer []byte, values map[string]V) []byte {
	keys := slices.AppendSeq(make([]string, 0, 16), maps.Keys(values))
	slices.Sort(keys)
	buffer = binary.AppendUvarint(buffer, uint64(len(keys)))
	for _, key := range keys {
		buffer = appendValue(appendString(buffer, key), values[key])
	}
	return buffer
}

func appendList[V any](buffer []byte, values []V) []byte {
	buffer = binary.AppendUvarint(buffer, uint64(len(values)))
	for _, value := range values {
		buffer = appendValue(buffer, value)
	}
	return buffer
}
