package doctor

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The minor versions of Argo CD whose ApplicationSets the controller takes as they are.
var oldestArgoCD, newestArgoCD = semver.New(3, 3, 0, "", ""), semver.New(3, 6, 0, "", "")

var imageTag = regexp.MustCompile(`:(v?\d+\.\d+\.\d+)[^:/@]*(@|$)`)

// checkVersion goes by the application controller, which runs the health script.
func (f *Facts) checkVersion() []Finding {
	var texts []string
	note := func(object metav1.ObjectMeta, pod corev1.PodSpec) {
		if strings.HasSuffix(object.Name, "application-controller") {
			tag := ""
			if match := imageTag.FindStringSubmatch(pod.Containers[0].Image); match != nil {
				tag = match[1]
			}
			texts = append(texts, cmp.Or(tag, object.Labels["app.kubernetes.io/version"]))
		}
	}
	for _, s := range f.statefulSets.value {
		note(s.ObjectMeta, s.Spec.Template.Spec)
	}
	for _, d := range f.deployments.value {
		note(d.ObjectMeta, d.Spec.Template.Spec)
	}
	if len(texts) == 0 {
		return notCheckedOnError(cmp.Or(f.statefulSets.err, f.deployments.err, errors.New("no application controller is here to tell the version")))
	}
	version, err := semver.NewVersion(slices.Max(texts))
	if err != nil {
		return one(finding(NotChecked, "neither the application controller's image nor its labels tell the version").
			withRemedy("See that 'argocd version' gives 3.%d to 3.%d.", oldestArgoCD.Minor(), newestArgoCD.Minor()))
	}
	if minor := semver.New(version.Major(), version.Minor(), 0, "", ""); minor.LessThan(oldestArgoCD) || minor.GreaterThan(newestArgoCD) {
		return one(finding(Warning, "v%s is not among 3.%d to 3.%d, which appsetstatus follows", version, oldestArgoCD.Minor(), newestArgoCD.Minor()).
			withRemedy("Observe first, and take over only if no set differs."))
	}
	return one(finding(OK, "v%s", version))
}
