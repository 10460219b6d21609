// Command surface guards the commands, flags and chart values that a release shows its users. It lists them as one fact a
// line, so that an addition only adds lines and a break takes one away. documented_test.go guards the Go names.
//
//	surface check LISTING   fails if a line of LISTING is no longer true of the current directory
//	surface list CHECKOUT   prints the listing of a checkout
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "check":
		released, err := os.ReadFile(args[1])
		if err != nil {
			return err
		}
		facts, err := checkoutFacts(".")
		if err != nil {
			return err
		}
		return compare(string(released), facts)
	case len(args) == 2 && args[0] == "list":
		facts, err := checkoutFacts(args[1])
		if err == nil {
			_, err = fmt.Println(strings.Join(facts, "\n"))
		}
		return err
	}
	return errors.New("usage: surface check LISTING | surface list CHECKOUT")
}

// compare returns an error that lists the released facts that are gone.
func compare(released string, current []string) error {
	if released = strings.TrimSpace(released); released == "" {
		return errors.New("the listing of the release is empty")
	}
	gone := slices.DeleteFunc(strings.Split(released, "\n"), func(fact string) bool { return slices.Contains(current, fact) })
	if len(gone) > 0 {
		return errors.New("these were released, and are gone or changed:\n- " + strings.Join(gone, "\n- "))
	}
	return nil
}

// checkoutFacts builds the program of a checkout, and returns the sorted facts of its help and its chart.
func checkoutFacts(checkout string) ([]string, error) {
	content, err := os.ReadFile(filepath.Join(checkout, "charts", "appsetstatus", "values.yaml"))
	if err != nil {
		return nil, err
	}
	var values map[string]any
	if err := yaml.Unmarshal(content, &values); err != nil {
		return nil, fmt.Errorf("values.yaml: %w", err)
	}
	dir, err := os.MkdirTemp("", "surface-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // A temporary directory.
	if output, err := exec.Command("go", "build", "-C", checkout, "-ldflags=-s -w", "-o", dir, "./cmd/appsetstatus").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the program: %w\n%s", err, output)
	}
	facts, err := commandFacts("appsetstatus", func(command string) ([]byte, error) {
		words := strings.Fields(command + " --help")
		return exec.Command(filepath.Join(dir, words[0]), words[1:]...).Output()
	})
	return slices.Sorted(slices.Values(append(facts, valueFacts("chart values", values)...))), err
}

var (
	commandList = regexp.MustCompile(`(?m)^Available Commands:\n((?:  .*\n)+)`)
	flagLine    = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+) .*?(?:\(default ([^()]*)\))?$`)
)

// commandFacts reads the help of a command, and of those below it.
func commandFacts(command string, helpOf func(command string) ([]byte, error)) ([]string, error) {
	help, err := helpOf(command)
	if err != nil {
		return nil, fmt.Errorf("%s --help: %w", command, err)
	}
	facts := []string{"cli " + command + ": command"}
	_, flags, _ := strings.Cut(string(help), "\nFlags:\n")
	for _, flag := range flagLine.FindAllStringSubmatch(flags, -1) {
		shorthand, subject, value := flag[1], "cli "+command+" "+flag[2], strings.Trim(flag[3], `"`)
		facts = append(facts, fmt.Sprintf("%s: default %q", subject, value))
		if shorthand != "" {
			facts = append(facts, subject+": shorthand "+shorthand)
		}
	}
	if list := commandList.FindSubmatch(help); list != nil {
		for line := range strings.Lines(string(list[1])) {
			below, err := commandFacts(command+" "+strings.Fields(line)[0], helpOf)
			if err != nil {
				return nil, err
			}
			facts = append(facts, below...)
		}
	}
	return facts, nil
}

// valueFacts lists the default of a chart's value, or of each value below it.
func valueFacts(subject string, value any) []string {
	children, _ := value.(map[string]any)
	if len(children) == 0 {
		encoded, _ := json.Marshal(value) // It was decoded from JSON.
		return []string{subject + ": default " + string(encoded)}
	}
	facts := []string{subject + ": object"}
	for key, child := range children {
		facts = append(facts, valueFacts(subject+"."+key, child)...)
	}
	return facts
}
