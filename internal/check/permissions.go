package check

import (
	"context"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	corev1 "k8s.io/api/core/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
)

// permissions says what projects forbid. Where that depends on something unknown, it says that they allow it.
type permissions struct {
	installation argo.Installation
	// inherited says that global projects may add to any project.
	inherited bool
	// A cluster or a repository whose Secret names a project is allowed in it.
	clusters     []argo.Cluster
	repositories []corev1.Secret
	projects     map[string]*argo.AppProject
}

func (a *argoCD) newPermissions(ctx context.Context) *permissions {
	p := &permissions{installation: a.knownSoFar(), projects: map[string]*argo.AppProject{}}
	// What cannot be read is not checked, or voids the check.
	settings, _ := p.installation.Settings(ctx, argo.SettingsConfigMap)
	p.inherited = settings["globalProjects"] != ""
	p.clusters, _ = p.installation.Clusters(ctx)
	p.repositories, _ = p.installation.Secrets(ctx, "repository")
	return p
}

// of returns nil if what the project allows is not known.
func (p *permissions) of(ctx context.Context, name string) *argo.AppProject {
	project, asked := p.projects[name]
	if !asked && !p.inherited {
		project, _ = p.installation.Project(ctx, name)
		p.projects[name] = project
	}
	return project
}

func (p *permissions) forbidsRepository(project *argo.AppProject, url string) bool {
	url = spellRepository(url)
	allowed := slices.ContainsFunc(p.repositories, func(secret corev1.Secret) bool {
		return string(secret.Data["project"]) == project.Name && spellRepository(string(secret.Data["url"])) == url
	})
	for _, entry := range project.Spec.SourceRepos {
		pattern, isBan := strings.CutPrefix(entry, "!")
		matched := matchesGlob(spellRepository(pattern), url, '/')
		if isBan && matched {
			return true
		}
		allowed = allowed || isBan || matched
	}
	return !allowed
}

// spellRepository removes the differences that mean nothing.
func spellRepository(url string) string {
	url = repo.Normalize(redact.URL(strings.TrimSpace(url)))
	if _, afterUser, hasUser := strings.Cut(url, "@"); hasUser && !strings.Contains(url, "://") {
		return strings.Replace(afterUser, ":", "/", 1)
	}
	return strings.TrimPrefix(url, "ssh://")
}

func (p *permissions) forbidsDestination(project *argo.AppProject, destination argo.Destination) bool {
	cluster, isKnown := clusterOf(destination, p.clusters)
	// Any Secret may give the local cluster another name.
	mayHaveOtherName := !isKnown || cluster.SecretName == "" && destination.Name == ""
	allowed := cluster.Project == project.Name
	for _, entry := range project.Spec.Destinations {
		server := judgeKnown(entry.Server, cluster.Server)
		name := judgeKnown(entry.Name, cluster.Name)
		namespace := judge(entry.Namespace, destination.Namespace)
		onCluster := server == admitted || name == admitted
		bansCluster := !onCluster && (server == banned || name == banned)
		bansNamespace := onCluster && namespace == banned
		if bansNamespace || bansCluster && namespace == admitted {
			return true
		}
		mayMatchServer := cluster.Server == "" && entry.Server != ""
		mayMatchName := mayHaveOtherName && entry.Name != ""
		if namespace == admitted {
			allowed = allowed || onCluster || mayMatchServer || mayMatchName
		}
	}
	return !allowed
}

// ruling is what one pattern of a destination says of a value.
type ruling int

const (
	unmentioned ruling = iota
	admitted
	banned
)

func judgeKnown(entry, value string) ruling {
	if value == "" {
		return unmentioned
	}
	return judge(entry, value)
}

func judge(entry, value string) ruling {
	pattern, isBan := strings.CutPrefix(entry, "!")
	switch matched := matchesGlob(pattern, value); {
	case isBan && matched:
		return banned
	case isBan || matched:
		return admitted
	}
	return unmentioned
}

func matchesGlob(pattern, value string, separators ...rune) bool {
	if pattern == "*" {
		return true
	}
	compiled, err := glob.Compile(pattern, separators...)
	return err == nil && compiled.Match(value)
}
