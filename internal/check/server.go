package check

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/discovery"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

const (
	// labelKubeVersion is what Argo CD writes on a cluster Secret that has argocd.argoproj.io/auto-label-cluster-info.
	labelKubeVersion = "argocd.argoproj.io/kubernetes-version"
	// localClusterConfigMap is where an inventory has the version and the APIs of Argo CD's own cluster.
	localClusterConfigMap = "appsetstatus-local-cluster"
)

// prepareRendering gives an installation what stands for its repo-server.
func (s *side) prepareRendering(ctx context.Context, a *argoCD, installation argo.Installation) {
	if configMap, err := installation.ConfigMap(ctx, a.home, argo.SettingsConfigMap); err == nil {
		a.renderSettings = reposerver.SettingsOf(configMap.Data)
	}
	a.clusters = sync.OnceValue(func() []argo.Cluster {
		clusters, _ := a.knownSoFar().Clusters(ctx) // Their versions then stay unknown.
		return clusters
	})
	a.localCluster = sync.OnceValue(func() reposerver.Cluster {
		if s.live != nil {
			return s.live.describe()
		}
		data, _ := installation.Settings(ctx, localClusterConfigMap) // Reading the inputs cannot fail.
		return reposerver.Cluster{KubeVersion: data["kubeVersion"], APIVersions: strings.Fields(data["apiVersions"])}
	})
	opened := map[git.Request]reposerver.Repository{}
	a.server = &reposerver.Server{
		Installation: installation, Charts: s.charts, Workers: s.workers,
		UnderReview: func(url, revision string) bool {
			s.opening.Lock()
			defer s.opening.Unlock()
			return a.repositories.rootUnderReview(url, revision) != ""
		},
		Open: func(ctx context.Context, request git.Request) (reposerver.Repository, error) {
			s.opening.Lock()
			defer s.opening.Unlock()
			if _, ok := opened[request]; !ok {
				a.repositories.mayBePlaceholders = false
				tree, err := a.repositories.open(ctx, request)
				if err != nil {
					return reposerver.Repository{}, err
				}
				root := a.repositories.rootUnderReview(request.URL, request.Revision)
				opened[request] = reposerver.Repository{Tree: tree, Root: root, Revision: sync.OnceValue(func() string { return revisionOf(tree, root) })}
			}
			return opened[request], nil
		},
	}
}

// revisionOf gives zeros for a working tree with edits, whose commit does not exist yet.
func revisionOf(tree git.Tree, root string) string {
	if tree.Commit() != "" {
		return tree.Commit()
	}
	if last, err := git.LocalRevision(root, "HEAD"); err == nil && len(git.Changed(last, tree)) == 0 {
		return last.Commit()
	}
	return strings.Repeat("0", 40)
}

// rootUnderReview returns the checkout whose edits are headed for a revision of a repository, or nothing.
func (r *repositories) rootUnderReview(url, revision string) string {
	i := slices.IndexFunc(r.checkouts, func(c checkout) bool { return c.standsFor(url) })
	if i < 0 || !r.underReview(r.checkouts[i], revision) {
		return ""
	}
	return r.checkouts[i].root
}

func (a *argoCD) clusterAt(destination argo.Destination) reposerver.Cluster {
	cluster, _ := clusterOf(destination, a.clusters())
	if cluster.Server == argo.LocalClusterServer && a.localCluster().KubeVersion != "" {
		return a.localCluster()
	}
	return reposerver.Cluster{KubeVersion: cluster.Labels[labelKubeVersion]}
}

// describe returns as much of the version and the APIs as the server tells.
func (c *cluster) describe() (described reposerver.Cluster) {
	server, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return described
	}
	if version, err := server.ServerVersion(); err == nil {
		described.KubeVersion = version.GitVersion
	}
	_, lists, _ := server.ServerGroupsAndResources()
	for _, list := range lists {
		described.APIVersions = append(described.APIVersions, list.GroupVersion)
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				described.APIVersions = append(described.APIVersions, list.GroupVersion+"/"+resource.Kind)
			}
		}
	}
	slices.Sort(described.APIVersions)
	return described
}
