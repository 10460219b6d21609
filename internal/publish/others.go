package publish

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// statusReports selects the reports that stand in for a set's status.
var statusReports, _ = labels.Parse(appsetstatus.LabelSetUID + ",!" + appsetstatus.LabelShard)

// ReadStatusReports gives the sets of one namespace the status that their CRD cannot hold, if it was reset.
func ReadStatusReports(ctx context.Context, api client.Reader, sets []*argo.ApplicationSet) error {
	if !slices.ContainsFunc(sets, func(set *argo.ApplicationSet) bool { return !holdsOurFields(set) }) {
		return nil
	}
	var list appsetstatus.ApplicationSetReportList
	if err := api.List(ctx, &list, client.InNamespace(sets[0].Namespace), client.MatchingLabelsSelector{Selector: statusReports}); err != nil {
		return err
	}
	statuses := map[string]*appsetstatus.Status{}
	for i := range list.Items {
		statuses[list.Items[i].Labels[appsetstatus.LabelSetUID]] = list.Items[i].Status
	}
	for _, set := range sets {
		if status := statuses[string(set.UID)]; status != nil && !holdsOurFields(set) {
			set.Status.Status = *status
		}
	}
	return nil
}

// RequestRefresh asks for a set's sources to be read again, by whichever controller serves it.
func RequestRefresh(ctx context.Context, api client.Writer, set client.ObjectKey, now time.Time) error {
	// Each request has its own value, so that one made during a pass is not removed with the one that started it.
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, argo.AnnotationSetRefresh, now.UTC().Format(time.RFC3339Nano))
	object := argo.SetMetadata(&metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name})
	return client.IgnoreNotFound(api.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch)))
}
