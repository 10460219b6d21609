package reposerver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check/chart"
	"github.com/appsetstatus/appsetstatus/internal/check/helm"
	"github.com/appsetstatus/appsetstatus/internal/check/kustomize"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// ownMount is where a build sees the source's repository. Remote ones are beside it.
const ownMount = "/repository"

var (
	isFileURL = regexp.MustCompile(`^https?://[^?]*\.(ya?ml|json)(\?.*)?$`)
	// gitAddress finds the repository and the path in it. The first ends with .git, at two slashes, or after two segments.
	gitAddress = regexp.MustCompile(`^((?:[\w+]+://)?[^/]*(?:/[^/]+)*?\.git|(?:[\w+]+://)?[^/]*(?:/[^/]+)+/|(?:[\w+]+://[^/]+/|[^/:]+[:/])[^/]+/[^/]+)(/.*)?$`)
)

// build is the [kustomize.Host] of a source.
type build struct {
	*source
	mounts map[string]Repository
	// helm is nil unless the build options enable it.
	helm         *Cluster
	unrestricted bool
}

func (s *source) renderKustomize(options kustomizeOptions) error {
	b := &build{source: s, mounts: map[string]Repository{ownMount: s.repository}}
	managedBy, err := b.readBuildOptions(options)
	if err != nil {
		return err
	}
	result, err := kustomize.Render(s.ctx, s.Workers, kustomize.Source{
		Directory: filepath.FromSlash(path.Join(ownMount, s.directory)), Edits: s.edits(options), Unrestricted: b.unrestricted, ManagedByLabel: managedBy,
	}, b)
	if err := cmp.Or(err, s.unreadable); err != nil {
		return err
	}
	switch refusal := failure("", "kustomize: %s", strings.ReplaceAll(result.Failure, ownMount+"/", "")); {
	case result.Failure == "":
		return s.add("kustomize", result.YAML)
	case result.Excused:
		return errors.New(refusal.Message)
	default:
		return refusal
	}
}

// readBuildOptions allows charts and any file of the repository if argocd-cm is not known: whoever uses them has them on.
func (b *build) readBuildOptions(options kustomizeOptions) (managedByLabel bool, _ error) {
	settings := b.app.Settings
	written := settings["kustomize.buildOptions"]
	switch suffix := "." + options.Version; {
	case settings == nil:
		written = "--enable-helm --load-restrictor=LoadRestrictionsNone"
	case options.Version == "":
	case settings["kustomize.path"+suffix]+settings["kustomize.version"+suffix] == "":
		return false, failure("", "kustomize.version: argocd-cm has no kustomize.path%s", suffix)
	default:
		written = cmp.Or(settings["kustomize.buildOptions"+suffix], written)
	}
	flags := pflag.NewFlagSet("kustomize", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolVar(&managedByLabel, "enable-managedby-label", false, "")
	restrictor := flags.String("load-restrictor", "", "")
	withHelm, withPlugins := flags.Bool("enable-helm", false, ""), flags.Bool("enable-alpha-plugins", false, "")
	kubeVersion, apis := flags.String("helm-kube-version", "", ""), flags.StringArray("helm-api-versions", nil, "")
	if err := flags.Parse(strings.Fields(written)); err != nil {
		return false, failure("", "kustomize.buildOptions of argocd-cm: %v", err)
	}
	b.unrestricted = *restrictor == types.LoadRestrictionsNone.String()
	cluster, err := b.clusterWith(options.Cluster)
	if *withHelm {
		b.helm = &Cluster{cmp.Or(cluster.KubeVersion, *kubeVersion), slices.Concat(*apis, cluster.APIVersions)}
	} else if *withPlugins {
		b.helm = &Cluster{*kubeVersion, *apis}
	}
	return managedByLabel, err
}

func (s *source) edits(options kustomizeOptions) kustomize.Edits {
	edits := options.Edits
	for i, image := range edits.Images {
		edits.Images[i] = s.expand(image)
	}
	for key, value := range edits.CommonLabels {
		edits.CommonLabels[key] = s.expand(value)
	}
	for key, value := range edits.CommonAnnotations {
		if options.CommonAnnotationsEnvsubst {
			edits.CommonAnnotations[key] = s.expand(value)
		}
	}
	edits.Components = slices.DeleteFunc(edits.Components, func(component string) bool {
		return options.IgnoreMissingComponents && !s.repository.isDir(path.Join(s.directory, component))
	})
	return edits
}

// find returns the repository of an absolute path of the build, and the path in it.
func (b *build) find(absolute string) (_ Repository, name string, _ error) {
	mount, name, _ := strings.Cut(strings.TrimPrefix(filepath.ToSlash(absolute), "/"), "/")
	repository, ok := b.mounts["/"+mount]
	if !ok {
		return repository, "", failure("", "%s is outside the repository", absolute)
	}
	return repository, path.Clean(name), nil
}

func (b *build) Open(absolute string) kustomize.File {
	repository, name, err := b.find(absolute)
	if err == nil && repository.isDir(name) {
		_ = repository.Prefetch(b.ctx, repository.in(name)) // This only saves time.
		return kustomize.File{IsDir: true}
	}
	var content []byte
	if err == nil {
		content, err = b.read(repository, name)
	}
	if b.remember(err); err != nil {
		return kustomize.File{Missing: err.Error()}
	}
	return kustomize.File{Content: content}
}

// splitRemote takes a remote directory of a kustomization.
func splitRemote(address string) (request git.Request, directory string, ok bool) {
	address, query, _ := strings.Cut(strings.TrimPrefix(address, "git::"), "?")
	values, _ := url.ParseQuery(query)
	parts := gitAddress.FindStringSubmatch(strings.TrimRight(address, "/"))
	if parts == nil {
		return request, "", false
	}
	request = git.Request{URL: strings.TrimSuffix(parts[1], "/"), Revision: cmp.Or(values.Get("ref"), values.Get("version"))}
	if strings.HasPrefix(request.URL, "github.com/") {
		request.URL = "https://" + request.URL
	}
	return request, parts[2], true
}

func (b *build) Fetch(address string) (kustomize.Remote, error) {
	request, directory, ok := splitRemote(address)
	if !ok || isFileURL.MatchString(address) {
		content, err := b.Charts.File(b.ctx, address)
		return kustomize.Remote{Content: content}, err
	}
	request.Project = b.app.Project
	mount := fmt.Sprint("/remote-", len(b.mounts))
	repository, err := b.Server.Open(b.ctx, request)
	b.mounts[mount] = repository
	return kustomize.Remote{Directory: filepath.FromSlash(path.Join(mount, directory))}, err
}

func (b *build) Inflate(directory, chartHome string, entry types.HelmChart) ([]byte, error) {
	if b.helm == nil {
		return nil, failure("", "helmCharts needs --enable-helm in kustomize.buildOptions of argocd-cm")
	}
	files, err := b.chartFiles(filepath.Join(directory, cmp.Or(chartHome, types.HelmDefaultHome)), entry)
	if err != nil {
		return nil, err
	}
	release := helm.Release{Files: files, Values: [][]byte{files["values.yaml"]}}
	for i, name := range append([]string{entry.ValuesFile}, entry.AdditionalValuesFiles...) {
		if name == "" {
			continue
		}
		content, err := b.valuesOf(directory, name)
		if err != nil {
			return nil, err
		}
		release.Values = append(release.Values[:i], content)
	}
	if len(entry.ValuesInline) > 0 {
		if release.Values[0], err = mergeInline(release.Values[0], entry); err != nil {
			return nil, failure("", "the values of the chart %s: %v", entry.Name, err)
		}
	}
	cluster := Cluster{cmp.Or(b.helm.KubeVersion, entry.KubeVersion), b.helm.APIVersions}
	if len(cluster.APIVersions) == 0 {
		cluster.APIVersions = entry.ApiVersions
	}
	release.Flags = cluster.flagsWith(map[string]bool{
		"--name-template=" + cmp.Or(entry.NameTemplate, entry.ReleaseName): entry.NameTemplate+entry.ReleaseName != "",
		"--namespace=" + entry.Namespace:                                   entry.Namespace != "",
		"--include-crds":                                                   entry.IncludeCRDs, "--skip-tests": entry.SkipTests, "--no-hooks": entry.SkipHooks,
	})
	return b.runHelm(release)
}

// chartFiles takes the copy in the chart home if there is one.
func (b *build) chartFiles(home string, entry types.HelmChart) (chart.Files, error) {
	if entry.Version != "" && entry.Repo != "" {
		home = filepath.Join(home, entry.Name+"-"+entry.Version)
	}
	repository, directory, err := b.find(filepath.Join(home, entry.Name))
	switch {
	case err == nil && repository.isDir(directory):
		return b.readAll(repository, directory)
	case entry.Repo == "":
		return nil, cmp.Or(err, error(failure("", "the chart %s has no repo, and is not in %s", entry.Name, directory)))
	case entry.Devel && entry.Version == "":
		entry.Version = ">=0.0.0-0"
	}
	found, err := b.chart(chart.Request{Repository: entry.Repo, Name: entry.Name, Version: entry.Version})
	if err != nil {
		return nil, err
	}
	return chart.Unpack(found.Archive)
}

func (b *build) valuesOf(directory, name string) ([]byte, error) {
	if kustomize.IsRemote(name) {
		return b.Charts.File(b.ctx, name)
	}
	if !b.unrestricted && !filepath.IsLocal(name) {
		return nil, failure("", "%s is outside the kustomization's directory, which needs --load-restrictor in kustomize.buildOptions of argocd-cm", name)
	}
	repository, name, err := b.find(filepath.Join(directory, name))
	if err != nil {
		return nil, err
	}
	return b.read(repository, name)
}

// mergeInline combines valuesInline with the file of values, as valuesMerge says.
func mergeInline(file []byte, entry types.HelmChart) ([]byte, error) {
	winner, errInline := kyaml.FromMap(entry.ValuesInline)
	loser, errFile := kyaml.Parse(string(file))
	switch {
	case entry.ValuesMerge == "replace", errors.Is(errFile, io.EOF):
		return yaml.Marshal(entry.ValuesInline)
	case errInline != nil || errFile != nil:
		return nil, cmp.Or(errInline, errFile)
	case entry.ValuesMerge == "merge":
		winner, loser = loser, winner
	}
	merged, err := merge2.Merge(winner, loser, kyaml.MergeOptions{})
	if err != nil {
		return nil, err
	}
	values, err := merged.Map()
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(values)
}
