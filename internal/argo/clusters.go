package argo

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// The cluster that Argo CD runs in, which needs no Secret.
const (
	LocalClusterName   = "in-cluster"
	LocalClusterServer = "https://kubernetes.default.svc"
)

// Cluster is a cluster Secret without its credentials.
type Cluster struct {
	SecretName  string
	Version     uint64
	Name        string
	Server      string
	Project     string
	Labels      map[string]string
	Annotations map[string]string
}

// Clusters returns the clusters that have a Secret, sorted by the Secret's name.
func (i Installation) Clusters(ctx context.Context) ([]Cluster, error) {
	secrets, err := i.Secrets(ctx, "cluster")
	if err != nil {
		return nil, err
	}
	clusters := make([]Cluster, len(secrets))
	for n := range secrets {
		secret := &secrets[n]
		clusters[n] = Cluster{
			SecretName: secret.Name, Version: Version(secret), Labels: secret.Labels, Annotations: withoutCopies(secret.Annotations),
			Name: string(secret.Data["name"]), Server: string(secret.Data["server"]), Project: string(secret.Data["project"]),
		}
	}
	return clusters, nil
}

// copyAnnotation matches the annotations in which kubectl, kapp, Fleet and operators keep a copy of what they applied.
var copyAnnotation = regexp.MustCompile(`(?:^|/)last-(?:applied|(?:applied|handled)-configuration)$|^kapp\.k14s\.io/original$|^objectset\.rio\.cattle\.io/applied$`)

// withoutCopies leaves out the annotations that hold the whole Secret, and so its credentials.
func withoutCopies(annotations map[string]string) map[string]string {
	kept := maps.Clone(annotations)
	maps.DeleteFunc(kept, func(key, _ string) bool { return copyAnnotation.MatchString(key) })
	return kept
}

// ClusterVersions returns the resource version of each cluster Secret, by its name.
func (i Installation) ClusterVersions(ctx context.Context) (map[string]string, error) {
	secrets, err := i.Secrets(ctx, "cluster")
	if err != nil {
		return nil, err
	}
	versions := make(map[string]string, len(secrets))
	for n := range secrets {
		versions[secrets[n].Name] = secrets[n].ResourceVersion
	}
	return versions, nil
}

// Destinations knows which destinations lead to a cluster.
type Destinations struct {
	servers       map[string]*Target
	serversByName map[string][]string
	localDisabled bool
}

// Destinations reads the registered clusters.
func (i Installation) Destinations(ctx context.Context) (*Destinations, error) {
	clusters, err := i.Clusters(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := i.Settings(ctx, SettingsConfigMap)
	if err != nil {
		return nil, err
	}
	known := &Destinations{
		servers: map[string]*Target{}, serversByName: map[string][]string{},
		localDisabled: settings["cluster.inClusterEnabled"] == "false",
	}
	for _, cluster := range clusters {
		known.add(cluster)
	}
	if known.servers[LocalClusterServer] == nil {
		known.add(Cluster{Name: LocalClusterName, Server: LocalClusterServer})
	}
	return known, nil
}

func (d *Destinations) add(cluster Cluster) {
	server := strings.TrimRight(cluster.Server, "/")
	d.serversByName[cluster.Name] = append(d.serversByName[cluster.Name], server)
	if d.servers[server] == nil {
		d.servers[server] = &Target{Server: server, Name: cmp.Or(cluster.Name, server), secretName: cluster.SecretName}
	}
	target := d.servers[server]
	target.Version = max(target.Version, cluster.Version)
	target.Excused = cmp.Or(target.Excused, appsetstatus.Reasoned(cluster.Annotations[appsetstatus.AnnotationExcused]))
}

// Difference returns the function that tells whether a destination may lead elsewhere than it did, or its cluster has
// changed. It returns nil if that holds for none.
func (d *Destinations) Difference(before *Destinations) func(Destination) bool {
	// It has both servers and names.
	changed := map[string]bool{}
	for _, known := range [...]*Destinations{d, before} {
		for server := range known.servers {
			now, was := d.servers[server], before.servers[server]
			switched := server == LocalClusterServer && d.localDisabled != before.localDisabled
			if now == nil || was == nil || *now != *was || switched {
				changed[server] = true
			}
		}
		for name, servers := range known.serversByName {
			if !slices.Equal(d.serversByName[name], before.serversByName[name]) || slices.ContainsFunc(servers, func(s string) bool { return changed[s] }) {
				changed[name] = true
			}
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return func(to Destination) bool { return changed[strings.TrimRight(to.Server, "/")] || changed[to.Name] }
}

// Target is the cluster that a destination leads to. Several Secrets may stand for it.
type Target struct {
	Server, Name string
	// Version is the newest resource version of its Secrets.
	Version uint64
	// Excused says why it holds up no other cluster.
	Excused string
	// Unknown says that no Secret describes it, so that it has no version.
	Unknown bool
	// secretName is that of the first of its Secrets.
	secretName string
}

// Resolve takes a destination at its word if it leads to no one cluster, or if d is nil.
func (d *Destinations) Resolve(destination Destination) Target {
	server := strings.TrimRight(destination.Server, "/")
	if d != nil {
		if named := d.serversByName[destination.Name]; server == "" && len(named) == 1 {
			server = named[0]
		}
		if target := d.servers[server]; target != nil {
			return *target
		}
	}
	server = cmp.Or(server, destination.Name)
	return Target{Server: server, Name: server, Unknown: d != nil}
}

// Check returns an InvalidDestination error unless exactly one of server and name is set.
func (d Destination) Check() error {
	switch {
	case d.Server == "" && d.Name == "":
		return invalidDestination(": set either server or name")
	case d.Server != "" && d.Name != "":
		return invalidDestination(": set either server (%q) or name (%q), not both", d.Server, d.Name)
	}
	return nil
}

// Check returns an InvalidDestination error unless the destination leads to exactly one cluster.
func (d *Destinations) Check(destination Destination) error {
	if err := destination.Check(); err != nil {
		return err
	}
	server := strings.TrimRight(destination.Server, "/")
	switch named := d.serversByName[destination.Name]; {
	case destination.Name == "" && d.servers[server] == nil:
		return invalidDestination(".server: no cluster has the server %q", destination.Server)
	case destination.Name == "":
	case len(named) == 0:
		return invalidDestination(".name: no cluster is named %q", destination.Name)
	case len(named) > 1:
		return invalidDestination(".name: %d clusters are named %q", len(named), destination.Name)
	default:
		server = named[0]
	}
	if d.localDisabled && server == LocalClusterServer {
		return invalidDestination(": the local cluster is turned off by cluster.inClusterEnabled in argocd-cm")
	}
	return nil
}

func invalidDestination(format string, args ...any) error {
	return appsetstatus.Errorf(appsetstatus.ReasonInvalidDestination, "spec.destination"+format, args...)
}
