package lua

import (
	"embed"
	"strings"
)

var (
	// ActionDiscovery is the script that tells Argo CD which actions a set offers.
	//go:embed actions/discovery.lua
	ActionDiscovery string

	//go:embed actions/request.lua
	actionPrelude string
	//go:embed actions/run
	actions embed.FS
)

// Actions yields the name and the script of each of Argo CD's resource actions for a set, sorted by name.
func Actions(yield func(name, script string) bool) {
	files, _ := actions.ReadDir("actions/run") // What is embedded is there.
	for _, file := range files {
		script, _ := actions.ReadFile("actions/run/" + file.Name())
		if !yield(strings.TrimSuffix(file.Name(), ".lua"), actionPrelude+"\n"+string(script)) {
			return
		}
	}
}
