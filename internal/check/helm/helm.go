// Package helm renders charts that nobody has vouched for. The helm program gets a copy of the files, and no plugin,
// setting, cluster or variable of the user's.
package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	timeLimit      = time.Minute
	sampleInterval = 10 * time.Millisecond
	maxOutputBytes = 256 << 20
	sourceMarker   = "---\n# Source: "
)

// ErrNoProgram is the error of a machine without helm.
var ErrNoProgram = errors.New("the helm program is not on the PATH")

// Failure is what helm has against a chart.
type Failure struct {
	Message string
	// OverBudget says that helm was ended for the time or the memory that it took.
	OverBudget bool
}

func (f *Failure) Error() string { return f.Message }

// OfSyntax reports whether no values would make a difference.
func (f *Failure) OfSyntax() bool { return strings.Contains(f.Message, "parse error") }

// Release is a chart, and how to render it.
type Release struct {
	// Files has the content of the chart by relative path.
	Files  map[string][]byte
	Values [][]byte
	// SetFiles has the content for each key of --set-file.
	SetFiles map[string][]byte
	// Flags are further ones of helm template. None may name a file.
	Flags []string
	// MemoryBytes bounds the resident memory of helm.
	MemoryBytes int64
}

// Document is a part of the output.
type Document struct {
	// Template is its path in the chart.
	Template string
	Text     []byte
}

// Render returns the output of helm template.
func Render(ctx context.Context, release Release) ([]byte, error) {
	program, err := exec.LookPath("helm")
	if err != nil {
		return nil, ErrNoProgram
	}
	home, err := os.MkdirTemp("", "appsetstatus-helm-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	files, err := release.write(home)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, &Failure{"helm did not end within " + timeLimit.String(), true})
	defer cancel()
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	command := exec.CommandContext(ctx, program, slices.Concat([]string{"template", "./chart"}, release.Flags, files)...)
	command.Dir = home
	command.Env = []string{
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "KUBECONFIG=" + filepath.Join(home, "none"), "HELM_NO_PLUGINS=1",
		// Helm collects its garbage only as it nears the bound, which is faster and keeps it from being ended for garbage.
		"GOGC=off", "GOMEMLIMIT=" + strconv.FormatInt(release.MemoryBytes/2, 10),
	}
	output, err := run(command, func(pid int) { watchMemory(ctx, pid, release.MemoryBytes, kill) })
	return output, cmp.Or(context.Cause(ctx), err)
}

// write returns the flags that name the files besides the chart's.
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
	give := func(flag string, content []byte) {
		name := "values-" + strconv.Itoa(len(flags)+1) + ".yaml"
		flags, err = append(flags, flag+name), cmp.Or(err, root.WriteFile(name, content, 0o600))
	}
	for _, content := range r.Values {
		give("--values=", content)
	}
	for _, key := range slices.Sorted(maps.Keys(r.SetFiles)) {
		if strings.Contains(key, "=") { // Helm would take what follows for the path of a file.
			return nil, &Failure{Message: fmt.Sprintf("the file parameter %q has = in its name", key)}
		}
		give("--set-file="+key+"=", r.SetFiles[key])
	}
	return flags, err
}

// watchMemory returns when ctx has ended.
func watchMemory(ctx context.Context, pid int, limit int64, kill context.CancelCauseFunc) {
	helm := &process.Process{Pid: int32(pid)} //nolint:gosec // The system gave it.
	_ = wait.PollUntilContextCancel(ctx, sampleInterval, false, func(context.Context) (bool, error) {
		if memory, err := helm.MemoryInfo(); err == nil && memory.RSS > uint64(limit) { //nolint:gosec // It is positive.
			kill(&Failure{fmt.Sprintf("helm took more than %d bytes of memory (--max-set-memory-bytes)", limit), true})
		}
		return false, nil
	})
}

func run(command *exec.Cmd, watch func(pid int)) ([]byte, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	pipe, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	go watch(command.Process.Pid)
	output, readErr := io.ReadAll(io.LimitReader(pipe, maxOutputBytes))
	_ = pipe.Close() // This ends a helm that has more to say.
	if err := errors.Join(readErr, command.Wait()); err != nil {
		_, message, found := strings.Cut(complaints.String(), "Error: ")
		if !found {
			message = fmt.Sprintf("helm ended with %v", err)
		}
		message, _, _ = strings.Cut(message, "Use --debug")
		return nil, &Failure{Message: strings.Join(strings.Fields(message), " ")}
	}
	return output, nil
}

// Split returns what each template gave.
func Split(output []byte) (documents []Document) {
	for part := range bytes.SplitSeq(output, []byte(sourceMarker)) {
		source, text, _ := bytes.Cut(part, []byte("\n"))
		if _, template, ok := strings.Cut(string(source), "/"); ok {
			documents = append(documents, Document{Template: template, Text: text})
		}
	}
	return documents
}
