package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check/helm"
	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
)

const (
	chartFile = "Chart.yaml"
	// maxChartCopies ends charts that depend on each other.
	maxChartCopies = 64
)

// listsSets matches the values of the usual charts that make sets of them.
var listsSets = regexp.MustCompile(`(?mi)^ *applicationsets:\s*\n +[^\s#]`)

// chartOf returns the directory of the outermost chart that a file is rendered by, or nothing.
func chartOf(f file) (chart string) {
	isChartFile := filepath.Base(f.name) == chartFile
	if f.folder == nil || f.named && !isChartFile {
		return ""
	}
	if isChartFile {
		chart = filepath.Dir(f.name)
	}
	for directory := filepath.Dir(f.name); directory != filepath.Dir(directory); directory = filepath.Dir(directory) {
		isPart := slices.Contains([]string{"templates", "charts"}, filepath.Base(directory))
		if isPart && hasFile(f.folder, joinPath(filepath.Dir(directory), chartFile)) {
			chart = filepath.Dir(directory)
		}
	}
	return chart
}

// chartCopy is a chart, with the dependencies that its checkout has.
type chartCopy struct {
	folder folder
	files  map[string][]byte
	// leftOut names the other dependencies, and the links that lead out of the checkout.
	leftOut []string
	copies  int
}

// copy adds the chart in a directory, under a path of the copy.
func (c *chartCopy) copy(directory, under string) error {
	c.copies++
	names, err := c.folder.walk(directory, func(string) bool { return true })
	if err != nil {
		return err
	}
	for _, name := range names {
		relative, _ := relativeTo(absolutePath(directory), absolutePath(name))
		switch content, err := c.folder.read(name); {
		case errors.Is(err, errOutside), errors.Is(err, errNoContent):
			c.leftOut = append(c.leftOut, filepath.ToSlash(name))
		case err != nil:
			return err
		default:
			c.files[path.Join(under, relative)] = content
		}
	}
	return c.resolveDependencies(directory, under)
}

// resolveDependencies takes those that it cannot find out of Chart.yaml, or helm would refuse the chart.
func (c *chartCopy) resolveDependencies(directory, under string) error {
	name := path.Join(under, chartFile)
	var metadata map[string]any
	_ = yaml.Unmarshal(c.files[name], &metadata) // Helm says what is wrong with it.
	dependencies, _ := metadata["dependencies"].([]any)
	var kept []any
	for _, entry := range dependencies {
		fields, _ := entry.(map[string]any)
		wanted, _ := fields["name"].(string)
		repository, _ := fields["repository"].(string)
		relative, isLocal := strings.CutPrefix(repository, "file://")
		beside := joinPath(directory, relative)
		place := path.Join(under, "charts", path.Clean("/"+wanted))
		switch {
		case c.vendors(place):
		case isLocal && c.copies < maxChartCopies && hasFile(c.folder, joinPath(beside, chartFile)):
			if err := c.copy(beside, place); err != nil {
				return err
			}
		default:
			c.leftOut = append(c.leftOut, "the chart "+wanted)
			continue
		}
		kept = append(kept, entry)
	}
	if len(kept) == len(dependencies) {
		return nil
	}
	metadata["dependencies"] = kept
	var err error
	c.files[name], err = yaml.Marshal(metadata)
	return err
}

func (c *chartCopy) vendors(place string) bool {
	for name := range c.files {
		isArchive := strings.HasPrefix(name, place+"-") && strings.HasSuffix(name, ".tgz")
		if isArchive || name == place+"/"+chartFile {
			return true
		}
	}
	return false
}

// mentions looks into the templates and the values.
func (c *chartCopy) mentions(values [][]byte, pattern *regexp.Regexp) bool {
	for name, content := range c.files {
		isRendered := strings.Contains("/"+name, "/templates/") || path.Base(name) == "values.yaml"
		if isRendered && pattern.Match(manifest.Decode(content)) {
			return true
		}
	}
	return slices.ContainsFunc(values, pattern.Match)
}

// renderChart adds the objects of a chart that may have sets, projects or clusters.
func (l *loader) renderChart(ctx context.Context, within folder, directory string) error {
	c := &chartCopy{folder: within, files: map[string][]byte{}}
	if err := c.copy(directory, ""); err != nil {
		return err
	}
	values, err := l.valuesFor(directory)
	if err != nil {
		return err
	}
	holdsSets := c.mentions(values, definesSet) || c.mentions(nil, listsSets)
	if !holdsSets && !c.mentions(values, isOurs) && !slices.ContainsFunc(l.options.Values, func(v Values) bool { return v.isOnlyFor(directory) }) {
		l.in.hidesApplications = l.in.hidesApplications || c.mentions(nil, isApplication)
		return nil
	}
	name := joinPath(directory, chartFile)
	namespace := cmp.Or(l.namespaceFlag, l.options.ArgoCDNamespace, defaultNamespace)
	output, err := helm.Render(ctx, helm.Release{Files: c.files, Values: values, MemoryBytes: l.workers.MemoryBytes(), Flags: []string{
		"--skip-schema-validation", // A schema may refer to any file or URL.
		"--skip-tests", "--namespace=" + namespace,
		"--api-versions=argoproj.io/v1alpha1,argoproj.io/v1alpha1/ApplicationSet,argoproj.io/v1alpha1/AppProject,argoproj.io/v1alpha1/Application",
	}})
	if err != nil {
		return l.chartFailed(name, err, holdsSets, len(values) > 0 && len(c.leftOut) == 0)
	}
	before := len(l.in.sets)
	for _, document := range helm.Split(output) {
		template := joinPath(directory, document.Template)
		if !hasFile(within, template) {
			template = name
		}
		l.in.addRendered(name, template, document.Text)
	}
	for _, input := range l.in.sets[before:] {
		input.fromDefaults = len(values) == 0
	}
	switch gaveSets := len(l.in.sets) > before; {
	case !holdsSets && !gaveSets:
	case len(c.leftOut) > 0:
		l.in.reportPartial(name, "rendered without "+strings.Join(c.leftOut, ", ")+", since nothing is fetched or read from outside the checkout")
	case !gaveSets && len(values) == 0:
		l.in.reportPartial(name, "this chart gives no ApplicationSet with its default values; name yours with --values")
	case len(values) == 0:
		l.in.assumptions = append(l.in.assumptions, name+" is installed with its default values; name others with --values")
	}
	return nil
}

// chartFailed blames the chart only if it had all that it needs, or nothing would help.
func (l *loader) chartFailed(name string, err error, holdsSets, hadAll bool) error {
	failure, isFailure := errors.AsType[*helm.Failure](err)
	switch {
	case !isFailure && !errors.Is(err, helm.ErrNoProgram):
		return err
	case !holdsSets:
		l.in.assumeEmpty(name)
	case !isFailure:
		l.in.skip(SeverityNotChecked, Location{File: name}, "this chart is not rendered: "+err.Error())
	case hadAll || failure.OfSyntax():
		l.in.skip(SeverityError, Location{File: name}, "this chart cannot be rendered: "+failure.Message)
	default:
		l.in.skip(SeverityNotChecked, Location{File: name}, "this chart needs --values, or its dependencies in charts/: "+failure.Message)
	}
	return nil
}

func (v Values) isOnlyFor(chart string) bool {
	return v.Chart != "" && realPath(v.Chart) == realPath(chart)
}

// valuesFor leaves out a file that only the other side has.
func (l *loader) valuesFor(chart string) (values [][]byte, _ error) {
	for _, v := range l.options.Values {
		if v.Chart != "" && !v.isOnlyFor(chart) {
			continue
		}
		within, err := l.folderOf(v.File, l.at)
		if err != nil {
			return nil, err
		}
		content, err := within.read(v.File)
		if l.at != nil && errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("reading the values: %w", err)
		}
		values = append(values, content)
	}
	return values, nil
}

// checkValuesUsed takes the real paths of the charts among the inputs.
func (l *loader) checkValuesUsed(charts map[string]bool) error {
	for _, v := range l.options.Values {
		isUsed := charts[realPath(v.Chart)] || v.Chart == "" && len(charts) > 0
		if l.at == nil && !isUsed {
			return fmt.Errorf("the values %s are for no chart among the inputs", v.File)
		}
	}
	return nil
}
