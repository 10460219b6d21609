package webui

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// SetView is all that the page learns of a set. It leaves out the spec and other annotations, which may hold secrets.
type SetView struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	Verdict
	// Recorded is what the status says, where that is not the verdict.
	Recorded *Verdict `json:"recorded,omitempty"`
	// LivenessNote says that the controller stands by, or why it is not known to be active.
	LivenessNote string `json:"livenessNote,omitempty"`
	// Notes say what keeps the picture from being whole.
	Notes     []string `json:"notes,omitempty"`
	Paused    string   `json:"paused,omitempty"`
	Lanes     string   `json:"lanes,omitempty"`
	DependsOn []string `json:"dependsOn,omitempty"`
	// Page is its path in Argo CD's web UI.
	Page string `json:"page,omitempty"`
	// Owners are those of the entries that were read.
	Owners []string `json:"owners,omitempty"`
	Rules
	Status appsetstatus.Status `json:"status"`
}

// Verdict is what [setclient.Set.Verdict] returns.
type Verdict struct {
	Phase   setclient.Phase `json:"phase"`
	Message string          `json:"message"`
}

// Rules says which requests a set takes.
type Rules struct {
	Managed bool `json:"managed"`
	// Each refusal is empty if the request would count.
	ApproveRefusal string `json:"approveRefusal,omitempty"`
	ConfirmRefusal string `json:"confirmRefusal,omitempty"`
}

// RulesOf asks the code behind the commands.
func RulesOf(set *setclient.Set) Rules {
	return Rules{Managed: set.Managed(), ApproveRefusal: textOf(set.CheckApprovable()), ConfirmRefusal: textOf(set.CheckConfirmable())}
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func viewOf(set *setclient.Set) SetView {
	shown := SetView{
		Namespace: set.Namespace, Name: set.Name, UID: string(set.UID), Status: set.Status, Rules: RulesOf(set),
		Paused: set.PauseReason(), Lanes: set.Annotations[appsetstatus.AnnotationLanes], DependsOn: set.DependsOn(), Page: argo.PageOf(set),
	}
	shown.Phase, shown.Message = set.Verdict()
	if shown.Phase == setclient.NoController {
		phase, message := set.RecordedVerdict()
		shown.Recorded = &Verdict{phase, message}
	} else {
		shown.LivenessNote = set.Liveness.Note
	}
	for _, entry := range set.Status.Applications {
		if entry.Owner != "" {
			shown.Owners = append(shown.Owners, entry.Owner)
		}
	}
	slices.Sort(shown.Owners)
	shown.Owners = slices.Compact(shown.Owners)
	return shown
}

// Settings are what the page needs to know of the server.
type Settings struct {
	// Context names the cluster, and Namespace is empty for all.
	Context   string `json:"context"`
	Namespace string `json:"namespace"`
	ArgoCDURL string `json:"argoCDURL"`
}

// Update is one line of a stream. It is empty if a reading found no change.
type Update struct {
	Sets  *[]SetView `json:"sets,omitempty"`
	Fault *Fault     `json:"fault,omitempty"`
}

// Fault is a request that failed.
type Fault struct {
	// Code is an HTTP status.
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// Answer is what to tell the user of a request.
type Answer struct {
	Lines []string `json:"lines"`
	// Pending says that no controller has answered.
	Pending bool `json:"pending,omitempty"`
}

// Request is the body of an action. It repeats what the user was shown, and applies to nothing else.
type Request struct {
	UID string `json:"uid"`
	// Application is the one to pause or resume in place of the set.
	Application string   `json:"application,omitempty"`
	Reason      string   `json:"reason,omitempty"`
	Releases    []string `json:"releases,omitempty"`
	Deletions   []string `json:"deletions,omitempty"`
	// Number is that of the release to promote or to go back to.
	Number int `json:"number,omitempty"`
}
