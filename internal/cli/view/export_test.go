package view

import "github.com/appsetstatus/appsetstatus/internal/setclient"

// Holder is the Application that the rest of a lane waits for.
type Holder struct {
	Name string `json:"name"`
	Why  string `json:"why"`
}

// Holders returns the holder of each lane that is not done. A rollout without lanes is one lane without a name.
func Holders(set *setclient.Set) map[string]Holder {
	byName := set.EntriesByName()
	holders := map[string]Holder{}
	for _, members := range byLane(set) {
		if held := holderOf(members.items, byName); held.name != "" {
			holders[members.key] = Holder{held.name, held.why.text}
		}
	}
	return holders
}
