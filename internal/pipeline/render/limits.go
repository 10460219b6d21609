package render

import (
	"cmp"
	"reflect"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// The limits that a zero [Limits] stands for.
const (
	DefaultMaxBytes = 1 << 20
	DefaultTimeout  = 5 * time.Second
)

const (
	// stepCost turns the timeout into a number of steps. A step really takes far less, so a runaway loop ends early, and
	// at the same point however busy the machine is.
	stepCost = 5 * time.Microsecond
	// maxDepth bounds the nesting of values and of template calls.
	maxDepth = 100
)

// Limits bound one rendering.
type Limits struct {
	// MaxBytes bounds the result, and each value that a function reads or returns.
	MaxBytes int
	// Timeout bounds the steps. The time itself is for a worker's parent to measure.
	Timeout time.Duration
}

func (l Limits) withDefaults() Limits {
	return Limits{cmp.Or(max(l.MaxBytes, 0), DefaultMaxBytes), cmp.Or(max(l.Timeout, 0), DefaultTimeout)}
}

func (l Limits) tooLarge(what string) error {
	return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "%s exceeds the limit of %d bytes (--max-application-bytes)", what, l.MaxBytes)
}

func (l Limits) tooSlow() error {
	return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "the template needs more work than the limit of %s allows (--template-timeout)", l.Timeout)
}

func tooDeep(what string, limit int) error {
	return appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, "%s nested beyond the limit of %d levels", what, limit)
}

// run is one rendering of one row, and what it has spent.
type run struct {
	Limits
	params  map[string]any
	steps   int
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

// step accounts for one turn of a loop or one call of a template.
func (r *run) step() error {
	if r.steps++; r.steps > int(r.Timeout/stepCost) {
		return r.tooSlow()
	}
	return nil
}

func (r *run) write(size int) error {
	if r.written += size; r.written > r.MaxBytes {
		return r.tooLarge("the rendered text")
	}
	return nil
}

func (r *run) join(parts []string) (string, error) {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if err := r.write(size); err != nil {
		return "", err
	}
	return strings.Join(parts, ""), nil
}

// measure refuses values that would be too large as text. It stops at the limit, so a value that holds itself, or another value
// a billion times, costs no more than one that just fits.
func (r *run) measure(what string, values ...reflect.Value) error {
	m := measurer{limit: r.MaxBytes}
	for _, value := range values {
		m.add(value, 0)
	}
	switch {
	case m.tooDeep:
		return tooDeep(what+" is", maxDepth)
	case m.size > m.limit:
		return r.tooLarge(what)
	}
	return nil
}

type measurer struct {
	size, limit int
	tooDeep     bool
}

func (m *measurer) done() bool { return m.tooDeep || m.size > m.limit }

func (m *measurer) add(value reflect.Value, depth int) {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	m.size += depth // Separators and indentation.
	m.tooDeep = m.tooDeep || depth > maxDepth
	switch value.Kind() {
	case reflect.String:
		m.size += value.Len()
	case reflect.Slice:
		for i := 0; i < value.Len() && !m.done(); i++ {
			m.add(value.Index(i), depth+1)
		}
	case reflect.Map:
		for entries := value.MapRange(); !m.done() && entries.Next(); {
			m.add(entries.Key(), 0)
			m.add(entries.Value(), depth+1)
		}
	case reflect.Pointer:
		m.add(value.Elem(), depth+1)
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.Kind() == reflect.String {
				m.size += field.Len()
			}
		}
	default:
		m.size++
	}
}
