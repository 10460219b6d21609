package generate

import (
	"encoding/json"
	"regexp/syntax"
	"strings"
)

// maxFilterInstructions allows regular expressions of about as many characters, with their repeats written out.
const maxFilterInstructions = 20_000

// checkFilterCost bounds the regular expressions in the filters of a provider. They decide which requests are made, so
// they run beside the credentials, where a match cannot be interrupted. It takes a time that is proportional to their size.
func (n *node) checkFilterCost() error {
	var spec struct {
		Filters []map[string]any `json:"filters"`
	}
	_ = json.Unmarshal(n.body, &spec) // The service reports what is malformed.
	instructions := 0
	for _, filter := range spec.Filters {
		for key, value := range filter {
			if expression, isText := value.(string); isText && strings.HasSuffix(strings.ToLower(key), "match") {
				instructions += instructionsOf(expression)
			}
		}
		if instructions > maxFilterInstructions {
			return limitExceeded("%s.filters: the regular expressions together compile to more than %d instructions, which no flag changes",
				n.kind, maxFilterInstructions)
		}
	}
	return nil
}

func instructionsOf(expression string) int {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return 0
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return 0
	}
	return len(program.Inst)
}
