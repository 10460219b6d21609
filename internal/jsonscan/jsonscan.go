// Package jsonscan finds the brackets and strings of JSON text without building its value. Decoders refuse text that is
// nested past 10,000 levels, which an object that the API server accepted can be once it is inside a list.
package jsonscan

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"math"
)

// Measure returns the length of the object or array that text starts with, or zero if it does not end there, and how
// deeply it is nested.
func Measure(text []byte) (length, deepest int) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i += stringLength(text[i:]) - 1
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1, deepest
			}
		}
	}
	return 0, deepest
}

// stringLength includes both quotes. It exceeds the text if the string does not end there.
func stringLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(text) + 1
}

// CutItems calls each for every object in an array of the top-level object, with text that is valid only during the call.
// It returns the rest, with null in their places, for the caller to decode: only that shows whether the text was whole.
func CutItems(in io.Reader, each func(item []byte) error) (rest []byte, err error) {
	var open []byte
	isItem := func(text []byte) bool { return text[0] == '{' && string(open) == "{[" }
	scanner := bufio.NewScanner(in)
	scanner.Buffer(make([]byte, 256<<10), math.MaxInt)
	scanner.Split(func(text []byte, _ bool) (int, []byte, error) {
		length := min(1, len(text))
		if length > 0 && isItem(text) {
			length, _ = Measure(text)
		} else if length > 0 && text[0] == '"' {
			length = stringLength(text)
		}
		if length == 0 || length > len(text) {
			return 0, nil, nil
		}
		return length, text[:length], nil
	})
	for scanner.Scan() {
		token := scanner.Bytes()
		switch {
		case isItem(token):
			if err := each(token); err != nil {
				return nil, err
			}
			token = []byte("null")
		case bytes.ContainsAny(token[:1], "{["):
			open = append(open, token[0])
		case bytes.ContainsAny(token[:1], "}]") && len(open) > 0:
			open = open[:len(open)-1]
		}
		rest = append(rest, token...)
	}
	return rest, scanner.Err()
}

// AnyString reports whether any string or key of a JSON document matches.
func AnyString(encoded []byte, matches func(text string) bool) bool {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber() // A number that is out of range must not end the search.
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if text, isText := token.(string); isText && matches(text) {
			return true
		}
	}
	return false
}
