package main

import (
	"context"
	"fmt"
)

const setManifest = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %[1]s, labels: {shard: %[1]s}, annotations: {%[2]s}}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators: [%[3]s]
  template:
    metadata: {%[4]s}
    spec: %[5]s
`

// applicationSpec takes the repository, the directory, the cluster's name, its server and the revision.
const applicationSpec = `{project: default, destination: {server: "%[4]s", namespace: "%[2]s"}, syncPolicy: {automated: {prune: true}},
      source: {repoURL: %[1]q, targetRevision: %[5]q, path: "apps/%[2]s", helm: {releaseName: "%[2]s", valueFiles: [values.yaml, "values-%[3]s.yaml"]}}}`

// matrixSet has an Application for each directory under apps on each cluster.
type matrixSet struct {
	name, annotations string
	// prefix starts the names of its Applications, and templateAnnotations are theirs.
	prefix, templateAnnotations string
}

// commitDirectories gives each a version, and the README another.
func (f *fleet) commitDirectories(version, readme int) error {
	files := map[string][]byte{"README": fmt.Append(nil, readme)}
	for n := range f.perCluster() {
		files[fmt.Sprintf("apps/app-%04d/values.yaml", n)] = fmt.Appendf(nil, "version: %d\n", version)
	}
	commit, err := f.git.Commit("fleet", "main", files)
	f.commits = append(f.commits, commit)
	return err
}

func (f *fleet) applyMatrix(set matrixSet) action {
	generator := fmt.Sprintf(`{matrix: {generators: [{git: {repoURL: %q, revision: main, directories: [{path: apps/*}]}},
    {clusters: {selector: {matchLabels: {argocd.argoproj.io/secret-type: cluster}}}}]}}`, f.repoURL)
	metadata := `name: "` + set.prefix + `{{.path.basename}}-{{.name}}", labels: {tier: "{{.metadata.labels.tier}}"}`
	metadata += ", annotations: {" + set.templateAnnotations + "}"
	spec := fmt.Sprintf(applicationSpec, f.repoURL, "{{.path.basename}}", "{{.name | lower}}", "{{.server}}", "main")
	return func(ctx context.Context) error {
		return f.apply(ctx, setManifest, set.name, set.annotations, generator, metadata, spec)
	}
}

func teamName(team int) string { return fmt.Sprint("team-", team) }

// commitTeams gives each team so many files.
func (f *fleet) commitTeams(each int) error {
	files := map[string][]byte{}
	for team := range f.size / perTeam {
		for n := range each {
			files[fmt.Sprintf("teams/%s/app-%d.yaml", teamName(team), n)] = fmt.Appendf(nil, "name: %s-app-%d\n", teamName(team), n)
		}
	}
	_, err := f.git.Commit("fleet", "main", files)
	return err
}

func (f *fleet) applyTeam(ctx context.Context, team, annotations string) error {
	generator := fmt.Sprintf(`{git: {repoURL: %q, revision: main, files: [{path: "teams/%s/*.yaml"}]}}`, f.repoURL, team)
	spec := fmt.Sprintf(applicationSpec, f.repoURL, "{{.name}}", "local", "https://kubernetes.default.svc", "main")
	return f.apply(ctx, setManifest, team, annotations, generator, `name: "{{.name}}"`, spec)
}
