package render

import (
	"math"
	"reflect"
	"strings"
)

const bytesPerInteger = 8

// guard refuses a call whose arguments or result are too large, with a message that names the function. What it does not
// foresee is left to the set's budget, which cannot say as much.
// It fails by panicking, which text/template turns into an error, and so keeps the function's signature.
func (e *executor) guard(name string, function any) any {
	original := reflect.ValueOf(function)
	call := original.Call
	if original.Type().IsVariadic() {
		call = original.CallSlice
	}
	c := guardedCall{name: name, arguments: "an argument of " + name, result: "the result of " + name}
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		if err := c.before(e.run, args); err != nil {
			panic(err)
		}
		results := call(args)
		if err := c.after(e.run, results[0]); err != nil {
			panic(err)
		}
		return results
	}).Interface()
}

type guardedCall struct{ name, arguments, result string }

func (c guardedCall) before(r *run, args []reflect.Value) error {
	var read []reflect.Value
	switch {
	case c.name == "dict": // It prints its keys.
		for i := 0; i < args[0].Len(); i += 2 {
			read = append(read, args[0].Index(i))
		}
	case c.name == "slice" || c.name == "mustSlice": // It prints indexes that are not numbers.
		read = args[1:]
	case !selectingFunctions[c.name] && !collectingFunctions[c.name]:
		read = args
	}
	if err := r.measure(c.arguments, read...); err != nil {
		return err
	}
	if predictSize(c.name, args) > float64(r.MaxBytes) {
		return r.tooLarge(c.result)
	}
	return nil
}

func (c guardedCall) after(r *run, result reflect.Value) error {
	if selectingFunctions[c.name] || collectingFunctions[c.name] {
		return nil
	}
	return r.measure(c.result, result)
}

// length is the number of elements in a list or a map.
func length(value reflect.Value) int {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if value.Kind() == reflect.Slice || value.Kind() == reflect.Map {
		return value.Len()
	}
	return 0
}

// predictSize estimates the result of the functions that can return far more than they are given. Floats cannot overflow.
func predictSize(name string, args []reflect.Value) float64 {
	number := func(i int) float64 { return float64(args[i].Int()) }
	size := func(i int) float64 { return float64(args[i].Len()) }
	switch name {
	case "repeat":
		return number(0) * size(1)
	case "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes":
		return number(0)
	case "until":
		return math.Abs(number(0)) * bytesPerInteger
	case "untilStep":
		return sequenceSize(number(0), number(1), number(2))
	case "seq":
		return seqSize(args[0])
	case "indent", "nindent":
		return number(0) * float64(strings.Count(args[1].String(), "\n")+1)
	case "replace":
		return float64(strings.Count(args[2].String(), args[0].String())) * size(1)
	case "join":
		return size(0) * float64(length(args[1])-1)
	case "wrapWith":
		return size(1) * size(2) / max(number(0), 1)
	case "concat", "keys":
		elements := 0
		for i := range args[0].Len() {
			elements += length(args[0].Index(i))
		}
		return float64(elements) * bytesPerInteger
	}
	return 0
}

func sequenceSize(start, stop, step float64) float64 {
	// Near the end of the integers, sprig's counter wraps around and never arrives.
	if math.Abs(stop)+math.Abs(step) > 1<<53 {
		return math.Inf(1)
	}
	if step == 0 {
		return 0
	}
	return (stop - start) / step * bytesPerInteger
}

// seqSize takes seq's arguments: the end; or the start and the end; or the start, the step and the end.
func seqSize(args reflect.Value) float64 {
	if args.Len() == 0 {
		return 0
	}
	start, end := 1.0, float64(args.Index(args.Len()-1).Int())
	if args.Len() > 1 {
		start = float64(args.Index(0).Int())
	}
	step := math.Copysign(1, end-start)
	if args.Len() > 2 {
		step = float64(args.Index(1).Int())
	}
	return sequenceSize(start, end, step)
}
