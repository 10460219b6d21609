package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

const (
	annotationInventory = "appsetstatus.io/inventory"
	inventoryHeader     = `# The clusters and projects of an Argo CD, for "appsetstatus check". Written by "appsetstatus inventory".
# Do not apply this file: its Secrets have no credentials, and its projects no roles.
# +argocd:skip-file-rendering
`
)

// marks tell a check that it has all clusters and projects, and keep Argo CD from syncing them over the real ones.
var marks = map[string]string{annotationInventory: "true", "argocd.argoproj.io/hook": "Skip"}

// unmark reports whether [Inventory] wrote an object, and restores its annotations, which generators read.
func unmark(object client.Object) bool {
	annotations := object.GetAnnotations()
	if annotations[annotationInventory] != "true" {
		return false
	}
	for key := range marks {
		delete(annotations, key)
	}
	return true
}

// Inventory returns the clusters and projects of the Argo CD in a namespace, as YAML manifests without credentials. A
// check that has them among its inputs takes them to be all that exist. The notes name what was masked.
func Inventory(ctx context.Context, config *rest.Config, namespace string) (manifests string, notes []string, err error) {
	live, err := connect(config)
	if err != nil {
		return "", nil, err
	}
	var projects argo.AppProjectList
	if err := live.reader.List(ctx, &projects, client.InNamespace(namespace)); err != nil {
		return "", nil, fmt.Errorf("listing the projects: %w", err)
	}
	if len(projects.Items) == 0 {
		return "", nil, fmt.Errorf("namespace %s has no AppProject, so it is not Argo CD's", namespace)
	}
	installation := argo.Installation{Reader: live.reader, Namespace: namespace}
	clusters, err := installation.Clusters(ctx)
	if err != nil {
		return "", nil, fmt.Errorf("listing the clusters: %w", err)
	}
	repositories, err := installation.Secrets(ctx, "repository")
	if err != nil {
		return "", nil, fmt.Errorf("listing the repositories: %w", err)
	}
	w := inventoryWriter{namespace: namespace}
	for _, cluster := range clusters {
		w.addCluster(cluster)
	}
	slices.SortFunc(projects.Items, func(a, b argo.AppProject) int { return strings.Compare(a.Name, b.Name) })
	for _, project := range projects.Items {
		w.addProject(project, repositories)
	}
	local := live.describe()
	w.addConfigMap(localClusterConfigMap, map[string]string{"kubeVersion": local.KubeVersion, "apiVersions": strings.Join(local.APIVersions, "\n")})
	if settings, err := installation.ConfigMap(ctx, namespace, argo.SettingsConfigMap); err == nil {
		w.addConfigMap(argo.SettingsConfigMap, reposerver.SettingsOf(settings.Data))
	}
	manifests, err = w.text()
	return manifests, w.notes, err
}

type inventoryWriter struct {
	namespace string
	objects   []client.Object
	notes     []string
}

func (w *inventoryWriter) addCluster(cluster argo.Cluster) {
	secret := &corev1.Secret{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{Name: cluster.SecretName, Namespace: w.namespace},
		StringData: map[string]string{"name": cluster.Name, "server": redact.Text(cluster.Server)},
	}
	if cluster.Project != "" {
		secret.StringData["project"] = cluster.Project
	}
	secret.Labels = w.masked(cluster.SecretName, "label", cluster.Labels)
	secret.Annotations = w.masked(cluster.SecretName, "annotation", cluster.Annotations)
	maps.Copy(secret.Annotations, marks)
	w.objects = append(w.objects, secret)
}

func (w *inventoryWriter) addConfigMap(name string, data map[string]string) {
	w.objects = append(w.objects, &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: w.namespace, Annotations: marks},
		Data:       data,
	})
}

// masked keeps each key, so that selectors and templates still find it. Tools that apply a Secret keep a copy of it in
// an annotation, which is left out.
func (w *inventoryWriter) masked(owner, what string, values map[string]string) map[string]string {
	kept := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := values[key]
		isCopy := strings.Contains(key, "last-applied") || strings.HasSuffix(key, "/applied") || strings.HasSuffix(key, "/original")
		switch {
		case isCopy:
		case looksSecret(key, value):
			kept[key] = "masked"
			w.notes = append(w.notes, fmt.Sprintf("the %s %s of %s may be a secret, and is masked", what, key, owner))
		default:
			kept[key] = redact.Text(value)
		}
	}
	return kept
}

// looksSecret spares switches such as enable_external_secrets, and the names of roles, which selectors and templates need.
func looksSecret(key, value string) bool {
	isHarmless := key == argo.LabelSecretType || strings.HasPrefix(value, "arn:") ||
		slices.Contains([]string{"", "true", "false", "enabled", "disabled"}, value)
	return !isHarmless && (secretKey.MatchString(key) || secretText.MatchString(value) || looksRandom(value))
}

// addProject lists the repositories that name the project among those that it allows, since their Secrets stay behind.
func (w *inventoryWriter) addProject(project argo.AppProject, repositories []corev1.Secret) {
	for _, secret := range repositories {
		if string(secret.Data["project"]) == project.Name {
			project.Spec.SourceRepos = append(project.Spec.SourceRepos, string(secret.Data["url"]))
		}
	}
	for i, url := range project.Spec.SourceRepos {
		project.Spec.SourceRepos[i] = redact.Text(url)
	}
	for i, destination := range project.Spec.Destinations {
		project.Spec.Destinations[i].Server = redact.Text(destination.Server)
	}
	w.objects = append(w.objects, &argo.AppProject{
		TypeMeta:   metav1.TypeMeta{APIVersion: argo.GroupVersion.String(), Kind: "AppProject"},
		ObjectMeta: metav1.ObjectMeta{Name: project.Name, Namespace: w.namespace, Annotations: marks},
		Spec:       project.Spec,
	})
}

func (w *inventoryWriter) text() (string, error) {
	var text strings.Builder
	text.WriteString(inventoryHeader)
	for _, object := range w.objects {
		document, err := toyaml.Document(object)
		if err != nil {
			return "", err
		}
		text.WriteString("---\n" + document)
	}
	return text.String(), nil
}
