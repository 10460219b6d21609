package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
	"github.com/appsetstatus/appsetstatus/internal/check/shape"
	"github.com/appsetstatus/appsetstatus/internal/jsonscan"
)

const kindSet = "ApplicationSet"

// A directory holds much that is not ours, some of it no YAML at all. These patterns tell what must be readable.
var (
	isSet         = regexp.MustCompile(`kind["']?\s*:\s*["']?ApplicationSet\b`)
	isOurs        = regexp.MustCompile(isSet.String() + `|kind["']?\s*:\s*["']?AppProject\b|` + regexp.QuoteMeta(argo.LabelSecretType))
	isApplication = regexp.MustCompile(`(?m)^kind:\s*["']?Application["']?\s*$`)
	// definesSet leaves out the kind in a CRD, a rule or a reference, as far as its indentation tells.
	definesSet = regexp.MustCompile(`(?m)^ {0,2}(- |\{.*)?["']?` + isSet.String())
)

// mayMatter spares most files of a large directory from being parsed.
func mayMatter(text []byte) bool {
	return slices.ContainsFunc([]string{"argoproj", kindSet, "Secret", "ConfigMap"}, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// inputs are the manifests that matter to a check.
type inputs struct {
	allowUnknownFields bool

	sets        []*setInput
	objects     []objectInput
	findings    []Finding
	assumptions []string
	// unread are the files, kustomizations and charts that may hold sets that are missing here. In those that are
	// partial, the sets that are here are right.
	unread, partial []string
	// tops are the kustomization files that no other includes.
	tops []string
	// hidesApplications says that a chart which is not rendered makes Applications.
	hidesApplications bool
}

// objectInput is a Secret, a ConfigMap, an AppProject, or the metadata of an Application.
type objectInput struct {
	client.Object
	manifest *manifest.Object
	// listed marks what [Inventory] wrote.
	listed bool
}

func (in *inputs) addFile(f file) {
	objects, problems := manifest.Parse(f.name, f.content)
	for _, problem := range problems {
		if f.named || isOurs.Match(problem.Document) {
			in.skip(SeverityError, Location{f.name, problem.Line}, problem.Message)
		}
	}
	for i := range objects {
		in.add(&objects[i], f.named)
	}
}

// addRendered takes what a template of a chart gave.
func (in *inputs) addRendered(chart, template string, output []byte) {
	objects, problems := manifest.Parse(template, output)
	for _, problem := range problems {
		if isOurs.Match(problem.Document) {
			in.report(SeverityError, Location{File: template}, fmt.Sprintf("in line %d of its output: %s", problem.Line, problem.Message))
			in.unread = append(in.unread, chart)
		}
	}
	for i := range objects {
		objects[i].BuiltBy = chart
		in.add(&objects[i], false)
	}
}

// skip reports why something in a file cannot be read.
func (in *inputs) skip(severity Severity, at Location, message string) {
	in.report(severity, at, message)
	in.unread = append(in.unread, at.File)
}

// reportPartial says what a kustomization or a chart had to go without.
func (in *inputs) reportPartial(name, message string) {
	in.report(SeverityNotChecked, Location{File: name}, message)
	in.partial = append(in.partial, name)
}

// assumeEmpty is for a kustomization or a chart without sets, whose faults are not ours to report.
func (in *inputs) assumeEmpty(name string) {
	in.assumptions = append(in.assumptions, name+", which cannot be built here, has no project or cluster")
	in.unread = append(in.unread, name)
}

// refuse reports an object that cannot be read.
func (in *inputs) refuse(object *manifest.Object, path, message string) {
	in.report(SeverityError, locate(object, path), message)
	in.unread = append(in.unread, object.Unit())
}

func (in *inputs) report(severity Severity, at Location, message string) {
	// Several overlays may meet the same fault.
	if !slices.ContainsFunc(in.findings, func(f Finding) bool { return f.Location == at && f.Message == message }) {
		in.findings = append(in.findings, Finding{Severity: severity, Location: at, Message: message})
	}
}

func (in *inputs) add(object *manifest.Object, named bool) {
	ofArgo := object.APIVersion == argo.GroupVersion.String()
	switch {
	case object.Kind == kindSet && ofArgo:
		in.sets = append(in.sets, newSetInput(object, in.allowUnknownFields))
	case object.Kind == kindSet:
		in.refuse(object, "apiVersion", fmt.Sprintf("apiVersion: %q is not %s", object.APIVersion, argo.GroupVersion))
	case ofArgo && object.Kind == "Application":
		in.decode(object, &metav1.PartialObjectMetadata{}, named)
	case ofArgo && object.Kind == "AppProject":
		in.decode(object, &argo.AppProject{}, true)
	case ofArgo && object.Kind == "":
		in.refuse(object, "", "kind: this required field is missing")
	case ofArgo && (shape.Nearest(object.Kind, []string{kindSet}) != "" || object.Has("spec.generators")):
		in.refuse(object, "kind", fmt.Sprintf("kind: unknown kind %q (did you mean %q?)", object.Kind, kindSet))
	case object.APIVersion == "v1" && object.Kind == "ConfigMap":
		in.decode(object, &corev1.ConfigMap{}, false)
	case object.APIVersion == "v1" && object.Kind == "Secret" && !object.Has("sops"): // SOPS has replaced the values.
		in.decode(object, &corev1.Secret{}, jsonscan.AnyString(object.JSON, isOurs.MatchString))
	}
}

// decode keeps an object. One that is malformed is a failure only if it surely concerns the sets.
func (in *inputs) decode(object *manifest.Object, into client.Object, concerns bool) {
	if err := json.Unmarshal(object.JSON, into); err != nil {
		path, message := "", strings.TrimPrefix(err.Error(), "json: ")
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			path = mismatch.Field
			message = fmt.Sprintf("%s: found a value of the wrong type (%s); a string may need quotes", path, mismatch.Value)
		}
		if concerns {
			in.refuse(object, path, object.Kind+": "+message)
		}
		return
	}
	if secret, ok := into.(*corev1.Secret); ok {
		if len(validation.IsDNS1123Subdomain(secret.Name)) > 0 {
			return // It is a form to fill in, which no cluster would take as it is.
		}
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		for key, value := range secret.StringData {
			secret.Data[key] = []byte(value)
		}
	}
	in.objects = append(in.objects, objectInput{Object: into, manifest: object, listed: unmark(into)})
}

func locate(object *manifest.Object, path string) Location {
	file, line := object.Find(path)
	return Location{file, line}
}

// setNamespace returns the first namespace that a set names, or nothing.
func (in *inputs) setNamespace() string {
	for _, input := range in.sets {
		if input.set.Namespace != "" {
			return input.set.Namespace
		}
	}
	return ""
}

// argoNamespaces returns the namespaces that are named by objects that can only be in Argo CD's own.
func argoNamespaces(objects []objectInput) (namespaces []string) {
	for _, object := range objects {
		isArgoCDs := isProject(object.Object) || isCluster(object.Object) || object.GetName() == argo.SettingsConfigMap
		if isArgoCDs && object.GetNamespace() != "" {
			namespaces = append(namespaces, object.GetNamespace())
		}
	}
	return namespaces
}

func isProject(object client.Object) bool {
	_, ok := object.(*argo.AppProject)
	return ok
}

func isCluster(object client.Object) bool {
	_, ok := object.(*corev1.Secret)
	return ok && object.GetLabels()[argo.LabelSecretType] == "cluster"
}
