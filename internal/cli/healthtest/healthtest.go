// Package healthtest runs the health_test.yaml files that Argo CD keeps beside each health script, and those
// for the controller's hooks.
package healthtest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
	"github.com/appsetstatus/appsetstatus/lua"
)

// FileName is the name of a table of cases.
const FileName = "health_test.yaml"

const scriptName = "health.lua"

// Case is an object and the verdict that a script should give on it.
type Case struct {
	// InputPath is the object's file.
	InputPath string `json:"inputPath"`
	// Want must match exactly: no message means an empty one.
	Want lua.Result `json:"healthStatus"`
}

// Outcome is the result of a case, or of a table that could not be read.
type Outcome struct {
	// Path is the case's input, or the table.
	Path string
	// Err is nil if the case passed.
	Err error
}

// Find returns the tables below a directory, in the order of their names. It is an error if there is none.
func Find(dir string) ([]string, error) {
	var tables []string
	// The separator makes the walk follow dir itself if that is a link.
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == FileName {
			tables = append(tables, path)
		}
		return err
	})
	if err == nil && len(tables) == 0 {
		err = fmt.Errorf("there is no %s below %s", FileName, dir)
	}
	return tables, err
}

// Table is the content of a health_test.yaml.
type Table struct {
	// Hooks, if it names any, takes the place of health.lua.
	Hooks HookFiles `json:"hooks"`
	Tests []Case    `json:"tests"`
}

// Read returns a table whose paths start where its own does.
func Read(table string) (file Table, err error) {
	if err := readYAML(table, &file); err != nil {
		return file, err
	}
	if len(file.Tests) == 0 {
		return file, errors.New("it lists no tests")
	}
	for i := range file.Tests {
		test := &file.Tests[i]
		if test.InputPath == "" || test.Want.Status == "" {
			return file, fmt.Errorf("tests[%d] needs an inputPath and a healthStatus.status", i)
		}
		test.InputPath = filepath.Join(filepath.Dir(table), test.InputPath)
	}
	return file, nil
}

// Run runs the cases of a table on the health.lua beside it. As in Argo CD's own tests, the script also gets
// terminating objects.
func Run(ctx context.Context, table string, environment lua.Environment) iter.Seq[Outcome] {
	return func(yield func(Outcome) bool) {
		file, err := Read(table)
		if err != nil {
			yield(Outcome{table, err})
			return
		}
		r := runner{dir: filepath.Dir(table), hooks: file.Hooks, environment: environment}
		for _, test := range file.Tests {
			if !yield(Outcome{test.InputPath, r.run(ctx, test)}) {
				return
			}
		}
	}
}

type runner struct {
	dir         string
	hooks       HookFiles
	environment lua.Environment
}

func (r runner) run(ctx context.Context, test Case) error {
	run := r.runScript
	if r.hooks != (HookFiles{}) {
		run = r.runHooks
	}
	got, err := run(ctx, test)
	if err == nil && got != test.Want {
		return fmt.Errorf("want %s\ngot  %s", describe(test.Want), describe(got))
	}
	return err
}

func (r runner) runScript(ctx context.Context, test Case) (lua.Result, error) {
	var object map[string]any
	if err := readYAML(test.InputPath, &object); err != nil {
		return lua.Result{}, err
	}
	path := r.scriptFor(object)
	source, err := os.ReadFile(path)
	if err != nil {
		return lua.Result{}, err
	}
	script, err := lua.Compile(path, string(source), r.environment)
	if err != nil {
		return lua.Result{}, err
	}
	return script.Run(ctx, map[string]any{"obj": object})
}

// scriptFor follows Argo CD's precedence: a script in a wildcard folder yields to the object's own GROUP/KIND.
func (r runner) scriptFor(object map[string]any) string {
	apiVersion, _ := object["apiVersion"].(string)
	kind, _ := object["kind"].(string)
	group, _, _ := strings.Cut(apiVersion, "/")
	own := filepath.Join(group, kind, scriptName)
	dir, _ := filepath.Abs(r.dir) // On failure there is no wildcard.
	if filepath.IsLocal(own) && strings.Contains(filepath.Base(filepath.Dir(dir))+filepath.Base(dir), "_") {
		own = filepath.Join(r.dir, "..", "..", own)
		if _, err := os.Stat(own); err == nil && kind != "" {
			return own
		}
	}
	return filepath.Join(r.dir, scriptName)
}

func describe(result lua.Result) string {
	if result.Status == "" {
		return "no verdict"
	}
	return fmt.Sprintf("%s %q", result.Status, result.Message)
}

func readYAML(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return withLine(yaml.Unmarshal(content, into), content)
}

// withLine replaces an error by the first fault of syntax in a file, if it has one.
func withLine(err error, content []byte) error {
	if _, problems := manifest.Parse("", content); err != nil && len(problems) > 0 {
		return fmt.Errorf("line %d: %s", problems[0].Line, problems[0].Message)
	}
	return err
}
