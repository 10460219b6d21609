package analysis

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// analysisRun has what we need of an AnalysisRun, or of an AnalysisTemplate.
type analysisRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec   `json:"spec"`
	Status            status `json:"status,omitzero"`
}

type spec struct {
	Metrics              json.RawMessage   `json:"metrics,omitempty"`
	DryRun               json.RawMessage   `json:"dryRun,omitempty"`
	MeasurementRetention json.RawMessage   `json:"measurementRetention,omitempty"`
	Templates            []json.RawMessage `json:"templates,omitempty"`
	Args                 []argument        `json:"args,omitempty"`
}

type argument struct {
	Name      string          `json:"name"`
	Value     *string         `json:"value,omitempty"`
	ValueFrom json.RawMessage `json:"valueFrom,omitempty"`
}

type status struct {
	Phase   string `json:"phase"`
	Message string `json:"message"`
}

func objectOf(kind string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(argo.GroupVersion.WithKind(kind))
	return object
}

func decode(object *unstructured.Unstructured, into *analysisRun) error {
	encoded, err := object.MarshalJSON()
	return cmp.Or(err, json.Unmarshal(encoded, into))
}

func (run analysisRun) object() *unstructured.Unstructured {
	run.SetGroupVersionKind(argo.GroupVersion.WithKind("AnalysisRun"))
	object := &unstructured.Unstructured{}
	encoded, _ := json.Marshal(run)   // Plain data always encodes,
	_ = object.UnmarshalJSON(encoded) // and decodes again.
	return object
}

// filled gives a template's arguments the values that we know.
func (s spec) filled(set string, analysis rollout.Analysis) (spec, error) {
	if len(s.Templates) > 0 {
		return s, errors.New("the AnalysisTemplate refers to others: name each of them in " + appsetstatus.AnnotationAnalysis)
	}
	values := map[string]string{
		"set": set, "wave": analysis.Wave, "lane": analysis.Lane, "release": strconv.Itoa(analysis.Release),
		"revision": analysis.Revision, "applications": strings.Join(analysis.Applications, "|"),
	}
	for i, arg := range s.Args {
		if value, known := values[arg.Name]; known && arg.ValueFrom == nil {
			s.Args[i].Value = &value
		} else if arg.Value == nil && arg.ValueFrom == nil {
			return s, fmt.Errorf("the argument %s of the AnalysisTemplate has no value, and is none of set, wave, lane, release, revision and applications", arg.Name)
		}
	}
	return s, nil
}

// gate has a verdict only if the run has measured one.
func (run analysisRun) gate(name string) appsetstatus.Gate {
	gate, subject := appsetstatus.Gate{Name: name, Verdict: appsetstatus.GatePending}, "AnalysisRun "+run.Name
	switch detail := redact.Text(run.Status.Message); run.Status.Phase {
	case "Successful":
		gate.Verdict = appsetstatus.GatePassed
	case "Failed":
		gate.Verdict, gate.Message = appsetstatus.GateFailed, subject+": "+detail
	case "Error", "Inconclusive":
		gate.Message = fmt.Sprintf("%s ended as %s, and runs again once you delete it: %s", subject, run.Status.Phase, detail)
	case "":
		gate.Message = subject + " waits for the controller of Argo Rollouts"
	default:
		gate.Message = subject + " is running"
	}
	return gate
}
