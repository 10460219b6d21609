package appsetstatus

import (
	"cmp"
	"encoding/json"
	"hash/crc32"
	"reflect"
	"slices"
)

const (
	// EntryBudget is the most bytes that entries should take in the object that they describe.
	EntryBudget = 256 << 10

	// sampleEntries is how far a cut list is filled up with entries that have not failed. Every write of an object costs
	// by its size, and more of them would tell nobody anything.
	sampleEntries   = 50
	entriesPerShard = 256
	maxShardBytes   = 512 << 10
)

// Cut returns the status as it is if its entries fit in budget bytes of JSON. Otherwise it keeps the failed ones that
// fit and a few others.
func (s Status) Cut(budget int) Status {
	all := s.Applications
	for i := range all {
		if budget -= all[i].maxJSONSize(); budget < 0 {
			kept := min(i, max(s.Summary.Failed, sampleEntries))
			s.Applications, s.Summary.Omitted = all[:kept:kept], len(all)-kept
			break
		}
	}
	return s
}

// Fit is [Status.Cut], and if that leaves anything out, also returns shards that hold every entry. An entry's shard
// follows from its name, so one change rewrites one shard.
func (s Status) Fit(budget int) (Status, []Shard) {
	all := s.Applications
	if s = s.Cut(budget); len(s.Applications) == len(all) {
		return s, nil
	}
	count := shardCount(all)
	sizes := make([]int, count)
	for i := range all {
		sizes[shardOf(all[i].Name, count)]++
	}
	shards := make([]Shard, count)
	for i := range shards {
		shards[i] = Shard{Index: i, Count: count, Applications: slices.Grow([]Entry(nil), sizes[i])}
	}
	for i := range all {
		shard := &shards[shardOf(all[i].Name, count)]
		shard.Applications = append(shard.Applications, all[i])
	}
	for i := range shards {
		slices.SortFunc(shards[i].Applications, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	}
	return s, shards
}

// Refit is [Status.Fit] for a status that has the entries of earlier shards, but for the named ones, which have changed
// or are new. It costs only the shards that those are in, and returns the others as they are.
func (s Status) Refit(budget int, earlier []Shard, changed []string) (Status, []Shard) {
	count := len(earlier)
	cut := s.Cut(budget)
	if count != fewestShards(len(s.Applications)) || len(cut.Applications) == len(s.Applications) {
		return s.Fit(budget)
	}
	shards, touched := slices.Clone(earlier), map[*Shard]bool{}
	for _, name := range changed {
		entry := s.Entry(name)
		if entry == nil {
			continue
		}
		shard := &shards[shardOf(entry.Name, count)]
		at, found := slices.BinarySearchFunc(shard.Applications, entry.Name, func(e Entry, name string) int { return cmp.Compare(e.Name, name) })
		if found && reflect.DeepEqual(&shard.Applications[at], entry) {
			continue
		}
		if !touched[shard] {
			touched[shard] = true
			shard.Applications = slices.Clone(shard.Applications)
		}
		if found {
			shard.Applications[at] = *entry
		} else {
			shard.Applications = slices.Insert(shard.Applications, at, *entry)
		}
	}
	for shard := range touched {
		load := 0
		for i := range shard.Applications {
			load += shard.Applications[i].maxJSONSize()
		}
		if load > maxShardBytes {
			return s.Fit(budget)
		}
	}
	return cut, shards
}

func fewestShards(entries int) int {
	count := 1
	for count*entriesPerShard < entries {
		count *= 2
	}
	return count
}

// shardCount is a power of two that follows the number of entries. Their size matters only when a shard would overflow,
// so that Applications turning healthy do not reshuffle the shards.
func shardCount(entries []Entry) int {
	sizes := make([]int, len(entries))
	for i := range entries {
		sizes[i] = entries[i].maxJSONSize()
	}
	count := fewestShards(len(entries))
	for ; count < len(entries); count *= 2 {
		load := make([]int, count)
		for i := range entries {
			load[shardOf(entries[i].Name, count)] += sizes[i]
		}
		if slices.Max(load) <= maxShardBytes {
			break
		}
	}
	return count
}

func shardOf(name string, count int) int {
	return int(crc32.ChecksumIEEE([]byte(name)) % uint32(count)) //nolint:gosec // The count is small and positive.
}

// maxJSONSize is a close upper bound that costs far less than encoding thousands of entries on every pass.
func (e *Entry) maxJSONSize() int {
	size := len(`{"name":"","origin":"","conditions":[]},`) + maxStringSize(e.Name) + maxStringSize(e.Origin)
	for i := range e.Conditions {
		c := &e.Conditions[i]
		size += len(`{"type":"","status":"","reason":"","lastTransitionTime":"2006-01-02T15:04:05Z"},`) +
			len(c.Type) + len(c.Status) + maxStringSize(string(c.Reason))
		if c.Message != "" {
			size += len(`"message":"",`) + maxStringSize(c.Message)
		}
	}
	for _, list := range [...][]string{e.Warnings, e.Differences} {
		if len(list) > 0 {
			size += len(`"differences":[],`)
		}
		for _, text := range list {
			size += len(`"",`) + maxStringSize(text)
		}
	}
	if e.Rollout != nil {
		encoded, _ := json.Marshal(e.Rollout) // Plain data always encodes.
		size += len(`"rollout":,`) + len(encoded)
	}
	if e.Deletion != nil {
		size += len(`"deletion":{"hold":"","confirmed":true,"among":9223372036854775807},`) + len(e.Deletion.Hold)
	}
	if e.Owner != "" {
		size += len(`"owner":"",`) + maxStringSize(e.Owner)
	}
	if e.Excused != "" {
		size += len(`"excused":"",`) + maxStringSize(e.Excused)
	}
	if e.Adopted || e.Overdue {
		size += len(`"adopted":true,"overdue":true,`)
	}
	return size
}

func maxStringSize(text string) int {
	size := len(text)
	for i := range len(text) {
		switch b := text[i]; {
		case b == '"' || b == '\\':
			size++
		case b < ' ' || b == '<' || b == '>' || b == '&':
			size += len(`\u0000`) - 1
		case b >= 0x7f:
			size += 2
		}
	}
	return size
}
