// Package helm renders charts that nobody has vouched for. The helm program gets a copy of the files, and no plugin,
// setting, cluster or variable of the user's.
package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	timeLimit      = time.Minute
	maxOutputBytes = 256 << 20
	sourceMarker   = "---\n# Source: "
)

// ErrNoProgram is the error of a machine without helm.
var ErrNoProgram = errors.New("the helm program is not on the PATH")

// Failure is what helm has against a chart.
type Failure struct{ Message string }

func (f *Failure) Error() string { return f.Message }

// OfSyntax reports whether no values would make a difference.
func (f *Failure) OfSyntax() bool { return strings.Contains(f.Message, "parse error") }

// Release is a chart, and how to render it.
type Release struct {
	// Files has the content of the chart by relative path.
	Files     map[string][]byte
	Values    [][]byte
	Namespace string
}

// Document is a part of the output.
type Document struct {
	// Template is its path in the chart.
	Template string
	Text     []byte
}

// Render returns the output of helm template.
func Render(ctx context.Context, release Release) ([]Document, error) {
	program, err := exec.LookPath("helm")
	if err != nil {
		return nil, ErrNoProgram
	}
	home, err := os.MkdirTemp("", "appsetstatus-helm-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	values, err := release.write(home)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, &Failure{"helm did not end within " + timeLimit.String()})
	defer cancel()
	// A schema may refer to any file or URL.
	command := exec.CommandContext(ctx, program, append([]string{
		"template", "./chart", "--skip-schema-validation", "--skip-tests", "--namespace=" + release.Namespace,
		"--api-versions=argoproj.io/v1alpha1,argoproj.io/v1alpha1/ApplicationSet,argoproj.io/v1alpha1/AppProject,argoproj.io/v1alpha1/Application",
	}, values...)...)
	command.Dir = home
	command.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "KUBECONFIG=" + filepath.Join(home, "none"), "HELM_NO_PLUGINS=1"}
	output, err := run(command)
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return split(output), err
}

// write returns the flags that name the values.
func (r Release) write(home string) (flags []string, err error) {
	root, err := os.OpenRoot(home)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	for name, content := range r.Files {
		name = filepath.Join("chart", name)
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, content, 0o600)); err != nil {
			return nil, err
		}
	}
	for i, content := range r.Values {
		name := "values-" + strconv.Itoa(i+1) + ".yaml"
		if err := root.WriteFile(name, content, 0o600); err != nil {
			return nil, err
		}
		flags = append(flags, "--values="+name)
	}
	return flags, nil
}

func run(command *exec.Cmd) ([]byte, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	pipe, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	output, readErr := io.ReadAll(io.LimitReader(pipe, maxOutputBytes))
	_ = pipe.Close() // This ends a helm that has more to say.
	if err := errors.Join(readErr, command.Wait()); err != nil {
		_, message, found := strings.Cut(complaints.String(), "Error: ")
		if !found {
			message = fmt.Sprintf("helm ended with %v", err)
		}
		message, _, _ = strings.Cut(message, "Use --debug")
		return nil, &Failure{strings.Join(strings.Fields(message), " ")}
	}
	return output, nil
}

func split(output []byte) (documents []Document) {
	for part := range bytes.SplitSeq(output, []byte(sourceMarker)) {
		source, text, _ := bytes.Cut(part, []byte("\n"))
		if _, template, ok := strings.Cut(string(source), "/"); ok {
			documents = append(documents, Document{Template: template, Text: text})
		}
	}
	return documents
}
