package pipeline

import (
	"encoding/binary"
	"slices"
	"time"
)

// memo has what became of the rows of a rendering, in their order.
type memo struct {
	rows  []knownRow
	items []*Item
	// blamed has the rows that ended a worker.
	blamed map[digest]blame
}

// knownRow is what a worker needs to know of a row whose result its parent has.
type knownRow struct {
	Key rowKey
	// Bytes is what it counts toward the limit of its set.
	Bytes int64
}

// knownRows go to a worker in one piece. Field by field, gob would leave garbage of seven times their size.
type knownRows []knownRow

func (rows knownRows) GobEncode() ([]byte, error) {
	return binary.Append(nil, binary.BigEndian, []knownRow(rows))
}

func (rows *knownRows) GobDecode(encoded []byte) error {
	*rows = make(knownRows, len(encoded)/binary.Size(knownRow{}))
	_, err := binary.Decode(encoded, binary.BigEndian, []knownRow(*rows))
	return err
}

type blame struct {
	overrun error
	// until is when the row may be tried again.
	until time.Time
}

func (m *memo) add(row knownRow, item *Item) {
	m.rows = append(m.rows, row)
	m.items = append(m.items, item)
}

// with returns a memo that has the rows of both, and changes neither.
func (m memo) with(more memo) memo {
	m.rows = append(slices.Clip(m.rows), more.rows...)
	m.items = append(slices.Clip(m.items), more.items...)
	return m
}

// knownRowFinder finds rows among the known ones. Most follow the one before them, as they did the last time.
type knownRowFinder struct {
	known []knownRow
	next  int
	// byContent is nil until a row is out of line.
	byContent map[digest]int
}

// find returns the index of a known row with the same content.
func (r *knownRowFinder) find(key rowKey) (index int, found bool) {
	index = r.next
	r.next++
	if index < len(r.known) && r.known[index].Key.Content == key.Content {
		return index, true
	}
	if r.byContent == nil {
		r.byContent = make(map[digest]int, len(r.known))
		for i, row := range slices.Backward(r.known) {
			r.byContent[row.Key.Content] = i
		}
	}
	if index, found = r.byContent[key.Content]; found {
		r.next = index + 1
	}
	return index, found
}
