package check

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode"

	"github.com/appsetstatus/appsetstatus/internal/redact"
)

const secretWords = `secret|passw|passphrase|pwd|token|credential|private|authoriz|cookie|api.?key|access.?key|(?:^|[^a-z])(?:pass|auth|dsn)(?:$|[^a-z])`

var (
	// The last applied configuration of a cluster Secret holds its credentials.
	secretKey = regexp.MustCompile(`(?i:` + secretWords + `|last-applied-configuration|[_.-]key$)|[a-z]Key$`)
	// secretText is a key or a token of a well-known form, or an assignment to a secret-looking name within a text.
	secretText = regexp.MustCompile(`PRIVATE KEY|\b(?:gh[pousr]_|github_pat_|glpat-|xox[abpr]-|AKIA|ASIA|eyJ|sk[-_])[\w-]{10,}|hooks\.slack\.com|` +
		`(?i:bearer \S{8}|(?:secret|passw|pwd|token|credential|api.?key|access.?key)\w*["']?\s*[:=]\s*[^\s/*])`)
	longWord = regexp.MustCompile(`[A-Za-z0-9+=_]{24,}`)
)

// maskSecrets decodes parameters. It errs toward masking.
func maskSecrets(encoded json.RawMessage) (map[string]any, error) {
	var masked map[string]any
	if err := json.Unmarshal(encoded, &masked); err != nil {
		return nil, err
	}
	mask(masked)
	return masked, nil
}

func mask(value any) any {
	switch value := value.(type) {
	case string:
		if value = redact.Text(value); secretText.MatchString(value) || looksRandom(value) {
			return redact.Mask
		}
		return value
	case []any:
		for i := range value {
			value[i] = mask(value[i])
		}
	case map[string]any:
		// Decided before anything is masked, since a value may be named by its neighbour.
		hidden := map[string]bool{}
		for key := range value {
			hidden[key] = secretKey.MatchString(key) || secretKey.MatchString(nameOf(value, key))
		}
		for key := range value {
			if value[key] = mask(value[key]); hidden[key] {
				value[key] = redact.Mask
			}
		}
	}
	return value
}

// nameOf finds the name in {name: DB_PASSWORD, value: ...}, also after flattening to env.0.name and env.0.value.
func nameOf(fields map[string]any, key string) string {
	prefix, isValue := strings.CutSuffix(key, "value")
	if !isValue {
		return ""
	}
	name, _ := fields[prefix+"name"].(string)
	other, _ := fields[prefix+"key"].(string)
	return name + other
}

// looksRandom spares commit hashes, which have no capitals.
func looksRandom(text string) bool {
	for _, word := range longWord.FindAllString(text, -1) {
		if strings.ContainsFunc(word, unicode.IsUpper) && strings.ContainsFunc(word, unicode.IsLower) && strings.ContainsFunc(word, unicode.IsDigit) {
			return true
		}
	}
	return false
}
