package scm

// convert keeps a nil list nil, and turns a null item into one without a key.
func convert[From, To any](items []*From, one func(*From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		if item != nil {
			converted[i] = one(item)
		}
	}
	return converted
}

// pointers lets [convert] take a list of values.
func pointers[T any](items []T) []*T {
	if items == nil {
		return nil
	}
	result := make([]*T, len(items))
	for i := range items {
		result[i] = &items[i]
	}
	return result
}

// orZero reads a field that a reply may leave out.
func orZero[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

// optional leaves an empty text out of a request.
func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
