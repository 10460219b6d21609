package release

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gobwas/glob"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const (
	customizationsKey = "resource.customizations"
	scriptPrefix      = customizationsKey + ".health."

	// ledgerAnnotation records on argocd-cm which keys are the release's. Later releases must be able to read it.
	ledgerAnnotation = "appsetstatus.io/health-scripts"

	// reloadTime lets Argo CD react to argocd-cm before a CRD changes. It gives no sign that could be waited for.
	reloadTime = 3 * time.Second
)

// Scripts are the health scripts that argocd-cm should get from the release.
type Scripts struct {
	// Data has them by their keys.
	Data map[string]string
	// Overwrite lets them take the place of a user's, which comes back when they are removed.
	Overwrite bool
}

// ledgerEntry tells a script of ours, from whichever version, from one that a user has edited since.
type ledgerEntry struct {
	SHA256   string `json:"sha256"`
	Replaced string `json:"replaced,omitempty"`
}

// HasRegistered reports whether a release, rather than whatever else writes argocd-cm, put a key there.
func HasRegistered(settings *corev1.ConfigMap, key string) bool {
	var ledger map[string]ledgerEntry
	return json.Unmarshal([]byte(settings.Annotations[ledgerAnnotation]), &ledger) == nil && ledger[key].SHA256 != ""
}

func digest(script string) string { return fingerprint.Hex(script, sha256.Size) }

// editScripts also reports whether argocd-cm had no script of the release's before.
func (r *Release) editScripts(ctx context.Context, wanted Scripts) (first bool, err error) {
	if !r.options.Scripts {
		return false, nil
	}
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var live corev1.ConfigMap
		if err := r.client.Get(ctx, client.ObjectKey{Namespace: r.options.Namespace, Name: argo.SettingsConfigMap}, &live); err != nil {
			return err
		}
		first = !metav1.HasAnnotation(live.ObjectMeta, ledgerAnnotation)
		edited := live.DeepCopy()
		if err := wanted.applyTo(edited); err != nil || equality.Semantic.DeepEqual(&live, edited) {
			return err
		}
		err := r.client.Patch(ctx, edited, client.MergeFromWithOptions(&live, client.MergeFromWithOptimisticLock{}))
		if err == nil {
			r.reportKeys(live.Data, edited.Data)
			time.Sleep(reloadTime)
		}
		return err
	})
	switch {
	case apierrors.IsNotFound(err) && len(wanted.Data) > 0:
		return false, setclient.Refusal(fmt.Sprintf("namespace %s has no %s: install into Argo CD's namespace", r.options.Namespace, argo.SettingsConfigMap))
	case client.IgnoreNotFound(err) != nil:
		return false, fmt.Errorf("%s: %w", argo.SettingsConfigMap, err)
	}
	return first, nil
}

func (r *Release) reportKeys(before, after map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if _, kept := after[key]; !kept {
			r.options.Report(argo.SettingsConfigMap + ": " + key + " removed")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if before[key] != after[key] {
			r.options.Report(argo.SettingsConfigMap + ": " + key + " written")
		}
	}
}

// applyTo takes out all that the release has put in, and then puts in what is wanted now.
func (s Scripts) applyTo(settings *corev1.ConfigMap) error {
	if err := withdrawScripts(settings); err != nil {
		return err
	}
	ledger := map[string]ledgerEntry{}
	for _, key := range slices.Sorted(maps.Keys(s.Data)) {
		if settings.Data[key] == s.Data[key] {
			continue // The user put it there, so it is not ours to remove.
		}
		if place := scriptFor(key, settings.Data); place != "" && !s.Overwrite {
			kind := key[strings.LastIndexAny(key, "._")+1:]
			return setclient.Refusal(fmt.Sprintf("%s has a health script of yours for %s: to keep it, take %s out of healthScripts.kinds or .custom; "+
				"to replace it until uninstall, set healthScripts.overwrite=true", place, kind, kind))
		}
		ledger[key] = ledgerEntry{SHA256: digest(s.Data[key]), Replaced: settings.Data[key]}
		if settings.Data == nil {
			settings.Data = map[string]string{}
		}
		settings.Data[key] = s.Data[key]
	}
	if len(ledger) == 0 {
		return nil
	}
	encoded, err := json.Marshal(ledger)
	metav1.SetMetaDataAnnotation(&settings.ObjectMeta, ledgerAnnotation, string(encoded))
	return err
}

func withdrawScripts(settings *corev1.ConfigMap) error {
	encoded, found := settings.Annotations[ledgerAnnotation]
	if !found {
		return nil
	}
	var ledger map[string]ledgerEntry
	if err := json.Unmarshal([]byte(encoded), &ledger); err != nil {
		return setclient.Refusal(fmt.Sprintf("the annotation %s is damaged (%v): remove it, and the scripts that it names", ledgerAnnotation, err))
	}
	delete(settings.Annotations, ledgerAnnotation)
	for key, entry := range ledger {
		switch script, present := settings.Data[key]; {
		case !present || digest(script) != entry.SHA256: // The user's by now.
		case entry.Replaced != "":
			settings.Data[key] = entry.Replaced
		default:
			delete(settings.Data, key)
		}
	}
	return nil
}

// scriptFor returns where data has a script that key would replace or outrank, or "".
func scriptFor(key string, data map[string]string) string {
	for _, candidate := range []string{key, scriptPrefix + "all"} {
		if data[candidate] != "" {
			return "the key " + candidate
		}
	}
	var customizations map[string]struct {
		Script string `json:"health.lua"`
	}
	if yaml.Unmarshal([]byte(data[customizationsKey]), &customizations) != nil {
		return "" // Argo CD cannot read it either.
	}
	kind := strings.Replace(strings.TrimPrefix(key, scriptPrefix), "_", "/", 1)
	for _, name := range slices.Sorted(maps.Keys(customizations)) {
		if pattern, err := glob.Compile(name); err == nil && pattern.Match(kind) && customizations[name].Script != "" {
			return fmt.Sprintf("%q under the key %s", name, customizationsKey)
		}
	}
	return ""
}
