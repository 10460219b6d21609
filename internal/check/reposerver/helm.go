package reposerver

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/appsetstatus/appsetstatus/internal/check/chart"
	"github.com/appsetstatus/appsetstatus/internal/check/helm"
)

// comma matches one with the backslash that may escape it.
var comma = regexp.MustCompile(`\\?,`)

func (s *source) renderHelm(options helmOptions) error {
	files, err := s.readAll(s.repository, s.directory)
	if err != nil {
		return err
	}
	release := helm.Release{Files: files, SetFiles: map[string][]byte{}}
	if release.Values, err = s.valueFiles(options); err != nil {
		return err
	}
	if options.ValuesObject != nil && string(options.ValuesObject) != "null" {
		options.Values = string(options.ValuesObject)
	}
	release.Values = append(release.Values, []byte(options.Values))
	for _, parameter := range options.FileParameters {
		file, err := s.locate(parameter.Path)
		if err == nil {
			release.SetFiles[parameter.Name], err = s.load(file)
		}
		if err != nil {
			return err
		}
	}
	cluster, err := s.clusterWith(options.Cluster)
	if err := cmp.Or(err, s.addDependencies(files, options.PassCredentials)); err != nil {
		return err
	}
	release.Flags = cluster.flagsWith(map[string]bool{
		"--name-template=" + cmp.Or(options.ReleaseName, s.app.Name): true,
		"--namespace=" + cmp.Or(options.Namespace, s.app.Namespace):  options.Namespace+s.app.Namespace != "",
		"--include-crds": !options.SkipCrds, "--skip-tests": options.SkipTests, "--skip-schema-validation": options.SkipSchemaValidation,
	})
	for _, parameter := range options.Parameters {
		flag, value := "--set=", s.expand(parameter.Value)
		if parameter.ForceString {
			flag = "--set-string="
		}
		if isList := strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}"); !isList {
			value = comma.ReplaceAllString(value, `\,`)
		}
		release.Flags = append(release.Flags, flag+parameter.Name+"="+value)
	}
	output, err := s.runHelm(release)
	if err != nil {
		return err
	}
	return s.add("helm", output)
}

func (r *rendering) runHelm(release helm.Release) ([]byte, error) {
	// Unlike a chart, the template of a release's name may use this function.
	if slices.ContainsFunc(release.Flags, func(flag string) bool {
		return strings.HasPrefix(flag, "--name-template=") && strings.Contains(flag, "getHostByName")
	}) {
		return nil, errors.New("the name of its release asks a name server")
	}
	survey := chart.Files(release.Files).Survey()
	if survey.OpenSchema {
		release.Flags = append(release.Flags, "--skip-schema-validation")
	}
	r.output.HasCharts, r.output.AskedAPIs = true, append(r.output.AskedAPIs, survey.AskedAPIs...)
	release.MemoryBytes = r.Workers.MemoryBytes()
	output, err := helm.Render(r.ctx, release)
	if refusal, ok := errors.AsType[*helm.Failure](err); ok && !refusal.OverBudget {
		return nil, failure("", "helm: %s", refusal.Message)
	}
	return output, err
}

// clusterWith returns the destination, with what a source says instead.
func (r *rendering) clusterWith(own Cluster) (Cluster, error) {
	if len(own.APIVersions) == 0 {
		own.APIVersions = r.app.Cluster.APIVersions
	}
	if own.KubeVersion = cmp.Or(own.KubeVersion, r.app.Cluster.KubeVersion); own.KubeVersion != "" {
		parsed, err := version.ParseGeneric(own.KubeVersion)
		if err != nil {
			return own, failure("", "kubeVersion: %v", err)
		}
		own.KubeVersion = parsed.String()
	}
	return own, nil
}

// flagsWith returns the flags that describe the cluster to helm, and those of the others that are set.
func (c Cluster) flagsWith(others map[string]bool) (flags []string) {
	if c.KubeVersion != "" {
		flags = append(flags, "--kube-version="+c.KubeVersion)
	}
	for _, api := range c.APIVersions {
		flags = append(flags, "--api-versions="+api)
	}
	for flag, isSet := range others {
		if isSet {
			flags = append(flags, flag)
		}
	}
	return flags
}

// valueFile is a path or a pattern in a repository, or else a URL.
type valueFile struct {
	repository Repository
	name       string
}

func (f valueFile) isURL() bool     { return f.repository.Tree == nil }
func (f valueFile) isPattern() bool { return !f.isURL() && strings.ContainsAny(f.name, "*?[") }

// referred returns the source that an entry of valueFiles names with $ref, and the rest of the entry.
func (s *source) referred(entry string) (_ Source, rest string, ok bool) {
	first, rest, _ := strings.Cut(entry, "/")
	i := slices.IndexFunc(s.app.Sources, func(other Source) bool { return other.Ref != "" && "$"+other.Ref == first })
	if i < 0 {
		return Source{}, "", false
	}
	return s.app.Sources[i], rest, true
}

func (s *source) locate(entry string) (valueFile, error) {
	if other, rest, ok := s.referred(entry); ok {
		repository, err := s.openGit(other)
		return valueFile{repository, resolve(".", s.expand(rest))}, err
	}
	entry = s.expand(entry)
	scheme := schemeOf(entry)
	if scheme == "" {
		return valueFile{s.repository, resolve(s.directory, entry)}, nil
	}
	schemes := strings.ReplaceAll(cmp.Or(s.app.Settings["helm.valuesFileSchemes"], "https,http"), " ", "")
	if s.app.Settings != nil && !slices.Contains(strings.Split(schemes, ","), scheme) {
		return valueFile{}, failure("", "helm.valuesFileSchemes of argocd-cm does not allow %s", entry)
	}
	return valueFile{name: entry}, nil
}

// schemeOf returns the scheme of a URL, or nothing for other text.
func schemeOf(text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return ""
	}
	return address.Scheme
}

func (r *rendering) load(file valueFile) ([]byte, error) {
	if file.isURL() {
		return r.Charts.File(r.ctx, file.name)
	}
	return r.read(file.repository, file.name)
}

// valueFiles reads each file once. One that is named keeps its place even if an earlier pattern matches it.
func (s *source) valueFiles(options helmOptions) (values [][]byte, err error) {
	entries := make([]valueFile, len(options.ValueFiles))
	identity := func(file valueFile) [2]any { return [2]any{file.repository.Tree, file.name} }
	named, taken := map[[2]any]bool{}, map[[2]any]bool{}
	for i, entry := range options.ValueFiles {
		if entries[i], err = s.locate(entry); err != nil {
			return nil, err
		}
		named[identity(entries[i])] = true
	}
	for _, entry := range entries {
		matches := entry.matches()
		if len(matches) == 0 && options.IgnoreMissingValueFiles {
			s.note(entry.repository, entry.name)
			continue
		} else if len(matches) == 0 {
			matches = []string{entry.name} // Reading it says what is wrong.
		}
		for _, name := range matches {
			file := valueFile{entry.repository, name}
			if taken[identity(file)] || name != entry.name && named[identity(file)] {
				continue
			}
			taken[identity(file)] = true
			content, err := s.load(file)
			if err != nil {
				return nil, err
			}
			values = append(values, content)
		}
	}
	return values, nil
}

// matches returns the files that exist, with those of a directory before those below it.
func (f valueFile) matches() []string {
	switch {
	case f.isURL() || f.repository.isFile(f.name):
		return []string{f.name}
	case !f.isPattern():
		return nil
	}
	directory, _ := doublestar.SplitPattern(f.name)
	names := slices.DeleteFunc(slices.Clone(f.repository.Below(directory)), func(name string) bool { return !doublestar.MatchUnvalidated(f.name, name) })
	parts := func(name string) []string { return strings.Split(strings.TrimPrefix(path.Dir(name)+"/", "./"), "/") }
	slices.SortStableFunc(names, func(a, b string) int { return slices.Compare(parts(a), parts(b)) })
	return names
}

// addDependencies does what helm dependency build does, which Argo CD runs only if a dependency is missing.
func (s *source) addDependencies(files chart.Files, passCredentials bool) error {
	wanted := chart.ReadMetadata(files[chart.MetadataFile], files["requirements.yaml"]).Dependencies
	if len(wanted) == 0 {
		return nil
	}
	vendored := files.Vendored()
	isMissing := func(d chart.Dependency) bool {
		return !slices.ContainsFunc(slices.Collect(maps.Values(vendored)), func(m chart.Metadata) bool { return m.Name == d.Name })
	}
	if !slices.ContainsFunc(wanted, isMissing) {
		return nil
	}
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return vendored[name].Name != "" })
	locked := chart.ReadMetadata(files["Chart.lock"], files["requirements.lock"]).Dependencies
	if len(locked) > 0 && !slices.EqualFunc(wanted, locked, satisfiedBy) {
		return failure(s.repository.onDisk(path.Join(s.directory, chart.MetadataFile)), "the chart's lock file is out of step with its dependencies; run helm dependency update")
	} else if len(locked) > 0 {
		wanted = locked
	}
	for _, dependency := range wanted {
		var found chart.Chart
		var err error
		switch directory, isLocal := s.localDependency(dependency); {
		case dependency.Repository == "":
			continue
		case isLocal && !s.repository.isDir(directory):
			err = failure("", "the dependency %s: the repository has no directory %q", dependency.Name, directory)
		case isLocal:
			var local chart.Files
			local, err = s.readAll(s.repository, directory)
			found = chart.Chart{Revision: chart.ReadMetadata(local[chart.MetadataFile]).Version, Archive: local.Pack()}
			if err == nil && !admits(dependency.Version, found.Revision) {
				err = failure("", "the dependency %s must have the version %s, but %s has %s", dependency.Name, dependency.Version, directory, found.Revision)
			}
		default:
			found, err = s.chart(chart.Request{Repository: dependency.Repository, Name: dependency.Name, Version: dependency.Version, PassCredentials: passCredentials})
		}
		if err != nil {
			return err
		}
		files["charts/"+path.Base(dependency.Name+"-"+found.Revision)+".tgz"] = found.Archive
	}
	return nil
}

func (s *source) localDependency(d chart.Dependency) (directory string, isLocal bool) {
	directory, isLocal = strings.CutPrefix(d.Repository, "file://")
	return path.Join(s.directory, directory), isLocal
}

func satisfiedBy(wanted, locked chart.Dependency) bool {
	return wanted.Name == locked.Name && (wanted.Version == locked.Version || admits(wanted.Version, locked.Version))
}

func admits(versions, version string) bool {
	constraint, errRange := semver.NewConstraint(cmp.Or(versions, ">=0.0.0-0"))
	parsed, errVersion := semver.NewVersion(version)
	return errRange == nil && errVersion == nil && constraint.Check(parsed)
}
