// Package jsonnet evaluates programs that nobody has vouched for. They run in a worker, and import only the files that
// the caller hands over.
package jsonnet

import (
	"context"
	"encoding/gob"
	"fmt"
	"path"
	"slices"

	gojsonnet "github.com/google/go-jsonnet"

	"github.com/appsetstatus/appsetstatus/internal/worker"
)

func init() {
	for _, value := range []any{Program{}, importQuestion{}, importAnswer{}, Result{}} {
		gob.Register(value)
	}
}

// Program is a file, and what it is given. Its paths are relative to the root of the repository.
type Program struct {
	File          string
	ExtVars, TLAs []Variable
	// Libs are searched from the last to the first, after the directory of the file that imports.
	Libs []string
}

// Variable is a string, or else code.
type Variable struct {
	Name, Value string
	Code        bool
}

// Result has either the output or what is wrong with the program.
type Result struct{ JSON, Failure string }

// Evaluate runs a program, and asks read for each file that it may import.
func Evaluate(ctx context.Context, workers *worker.Pool, program Program, read func(path string) ([]byte, bool)) (Result, error) {
	return worker.Call[Result](ctx, workers, program, worker.Job{
		Key: "jsonnet " + program.File,
		Answer: func(question any) *worker.Answer {
			content, found := read(question.(importQuestion).Path)
			return &worker.Answer{Value: importAnswer{content, found}, Items: 1}
		},
	})
}

type importQuestion struct{ Path string }

type importAnswer struct {
	Content []byte
	Found   bool
}

// Run implements [worker.Task].
func (p Program) Run(parent *worker.Parent) {
	vm := gojsonnet.MakeVM()
	vm.Importer(&importer{parent: parent, libs: p.Libs, known: map[string]gojsonnet.Contents{}})
	define(p.ExtVars, vm.ExtVar, vm.ExtCode)
	define(p.TLAs, vm.TLAVar, vm.TLACode)
	output, err := vm.EvaluateFile(p.File)
	if err != nil {
		parent.Send(Result{Failure: err.Error()})
		return
	}
	parent.Send(Result{JSON: output})
}

func define(variables []Variable, asString, asCode func(name, value string)) {
	for _, v := range variables {
		if v.Code {
			asCode(v.Name, v.Value)
		} else {
			asString(v.Name, v.Value)
		}
	}
}

type importer struct {
	parent *worker.Parent
	libs   []string
	// known is needed since the library demands the very same value for a file each time.
	known map[string]gojsonnet.Contents
}

func (i *importer) Import(from, name string) (gojsonnet.Contents, string, error) {
	for _, directory := range slices.Backward(append(slices.Clip(i.libs), path.Dir(from))) {
		file := path.Join(directory, name)
		if _, ok := i.known[file]; !ok {
			answer := i.parent.Ask(importQuestion{file}).(importAnswer)
			if !answer.Found || path.IsAbs(name) {
				continue
			}
			i.known[file] = gojsonnet.MakeContentsRaw(answer.Content)
		}
		return i.known[file], file, nil
	}
	return gojsonnet.Contents{}, "", fmt.Errorf("%q is neither beside the file nor in a library of the repository", name)
}
