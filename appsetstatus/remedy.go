package appsetstatus

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Remedy says what a person can do about a condition with this reason. It is empty where nothing is wrong.
func (r Reason) Remedy() string {
	if remedy, ok := remedies[r]; ok {
		return remedy
	}
	if r.Transient() {
		return applicationErrorRemedy
	}
	return ""
}

// RemedyFor is [Reason.Remedy] with the names of a set and of its Application in place of SET and NAME. A name that
// Kubernetes would not allow leaves its placeholder, so the commands are safe to paste into a shell.
func (r Reason) RemedyFor(namespace, set, application string) string {
	var replacements []string
	for placeholder, name := range map[string]string{"SET": set, "NAME": application} {
		if validName(namespace) && validName(name) {
			replacements = append(replacements, placeholder, namespace+"/"+name)
		}
	}
	return strings.NewReplacer(replacements...).Replace(r.Remedy())
}

func validName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

const applicationErrorRemedy = "Argo CD reports this on the Application itself. Check its source and destination; `argocd app get NAME` has the details."

var remedies = map[Reason]string{
	ReasonRetainedByPolicy: "The Application is no longer generated, and the policy forbids deleting it. Delete it yourself when it is no longer needed.",

	ReasonSourceUnavailable: "Check the address and the revision, and that the controller can reach the service. It is tried again by itself.",
	ReasonRateLimited:       "Wait for the limit to reset. To stay under it, give the generator a token, or raise `requeueAfterSeconds` and use a webhook.",
	ReasonUnauthorized:      "Check that the credential exists, has not expired and may read the source, and that the project accepts the commit's signature.",
	ReasonInvalidParameters: "Fix the element, file or reply that the message names.",
	ReasonInvalidGenerator:  "Fix the generator in `spec.generators`. `appsetstatus check` finds most such mistakes without a cluster.",
	ReasonLimitExceeded:     "Make the input smaller or split the set. If the size is intended, raise the limit with the flag that the message names.",

	ReasonMissingParameter: "Add the parameter at the origin, with a value that is not null, or fix its spelling in the template. For an optional one, use `default \"value\" (index . \"key\")` in a Go template. `appsetstatus.io/missing-parameters: keep` on the set treats it as Argo CD does.",
	ReasonInvalidTemplate:  "Fix the field of `spec.template` that the message names.",
	ReasonInvalidPatch:     "Fix `spec.templatePatch`: for every row it must render to YAML or JSON with the field types of an Application.",
	ReasonNotGenerated:     "Fix the failure of ParametersGenerated.",

	ReasonInvalidName:        "Use at most 253 lowercase letters, digits, hyphens and dots, as `normalize` and `slugify` give.",
	ReasonDuplicateName:      "Put a parameter that tells the rows apart into `metadata.name`, or remove one of the rows.",
	ReasonProjectNotFound:    "Create the AppProject in Argo CD's namespace, or fix `spec.project`.",
	ReasonInvalidDestination: "Register the cluster with Argo CD, or fix `spec.destination`: it needs either `server` or `name`.",
	ReasonInvalidWave:        "Give the annotation `argocd.argoproj.io/sync-wave` a whole number.",
	ReasonOwnedByOther:       "Another set or controller owns an Application of this name. Rename one of the two, or remove the other's owner reference to hand it over.",
	ReasonRejected:           "The API server or an admission policy refuses the Application. Fix the field that the message names.",
	ReasonAPIUnavailable:     "Check the API server and its admission webhooks. The write is tried again by itself.",
	ReasonDeleteFailed:       "Check the controller's right to delete Applications, and any admission policy. The deletion is tried again by itself.",
	ReasonUnreadable:         "Correct or remove the field of the Application that the message names. Until then the Application is left alone.",
	ReasonNotRendered:        "Fix the failure of the earlier stage.",

	ReasonNotApplied:      "Fix the failure of the earlier stage.",
	ReasonDegraded:        "Find the unhealthy resource with `argocd app get NAME`, and read its events and logs.",
	ReasonSyncFailed:      "Fix the manifest or hook that the message names, and sync the Application again.",
	ReasonGateFailed:      "Push a fix, or go back with `appsetstatus rollback SET`. If the check was wrong, run it again and report with `appsetstatus gate SET`.",
	ReasonHookFailed:      "Check that the annotation names a ConfigMap and key in the controller's namespace, and that the script returns a status.",
	ReasonInvalidSettings: "Fix the annotation or the strategy of the set that the message names.",

	ReasonProgressing:          "Wait. If it lasts, `argocd app get NAME` shows which resource is not healthy yet.",
	ReasonOutOfSync:            "`argocd app get NAME` shows what differs, and whether a sync window holds it back. Wait for the window, or sync it. Where manual sync or drift is intended, set `appsetstatus.io/ready-when: healthy`.",
	ReasonNeedsPruning:         "Remove what has left the source with `argocd app sync NAME --prune`, or set `syncPolicy.automated.prune` in the template.",
	ReasonTooFewApplications:   "Register the clusters or add the elements that the generators still lack, or lower `appsetstatus.io/min-applications`.",
	ReasonSuspended:            "Resume the paused resource, such as a Rollout or a CronJob.",
	ReasonMissing:              "Its resources do not exist yet. `argocd app get NAME` shows whether a sync window holds it back. Wait for the window, or sync it.",
	ReasonWaitingForWave:       "Wait, or fix the Applications of the earlier wave that the message names.",
	ReasonDeletionHeld:         "Fix the failures that hold the deletion, or review and approve it with `appsetstatus confirm SET`.",
	ReasonWaitingForMove:       "Wait. The message names the set or the parent Application that may yet take it over or give it up.",
	ReasonDeleting:             "Wait, or mend what the message names. `argocd app get` shows what an Application has yet to delete.",
	ReasonPending:              "Wait. If it lasts, check that Argo CD's controllers are running.",
	ReasonBlockedBySibling:     "Argo CD applies nothing while one element of a set fails. Fix the failed entries.",
	ReasonWaitingForDependency: "Wait, or fix the set or Application that the message names. `appsetstatus describe` takes the name of either.",
	ReasonWaitingForApproval:   "Review the release and let it out with `appsetstatus approve SET`.",
	ReasonWaitingForWindow:     "Wait for the window, or change `spec.syncWindows` of the AppProject. `argocd app get NAME` lists the windows that apply.",
	ReasonWaitingForGate:       "Wait for the check that the message names. A pipeline reports its verdict with `appsetstatus gate SET`.",
	ReasonRolledBack:           "Once the newest release has the fix, let it out with `appsetstatus resume SET`.",
	ReasonSoaking:              "Wait, or shorten `appsetstatus.io/soak` in the template. `appsetstatus describe SET NAME` shows how long the earlier Application has soaked.",
	ReasonPaused:               "Once the cause in the message is over, run `appsetstatus resume SET`, or `appsetstatus resume SET NAME` if only the Application is paused.",
	ReasonExcused:              "`argocd app get NAME` shows whether it is back. Then remove `appsetstatus.io/excused` from the cluster Secret or the Application.",
	ReasonNotChecked:           "Give `check` what it lacks: the output of `appsetstatus inventory` (or `--complete` if the inputs have every cluster and project), a `--repo`, or a `--context`.",
}
