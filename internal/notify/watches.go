package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Changed handles an object that may change what is to be told although no status does. Each argument is nil for an
// object that did not exist before, or does not now.
func (n *Notifier) Changed(before, after client.Object) {
	object, gone := cmp.Or(after, before), after == nil
	switch object.(type) {
	case *argo.ApplicationSet:
		if gone || object.GetDeletionTimestamp() != nil || !n.Selects(object) {
			n.queue.Add(client.ObjectKeyFromObject(object))
		}
	case *argo.AppProject:
		if gone || before == nil || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
			n.enqueueAll()
		}
	case *corev1.ConfigMap, *corev1.Secret:
		if name := object.GetName(); name == configMapName || name == secretName || name == certificatesName {
			n.enqueueAll()
		}
	case *metav1.PartialObjectMetadata:
		key := client.ObjectKey{Namespace: object.GetNamespace(), Name: argo.OwnerName(object)}
		if state := n.find(key); state != nil && gone && object.GetLabels()[appsetstatus.LabelNotified] != "" {
			state.deleted.Store(true)
			n.queue.AddAfter(key, debounce)
		}
	}
}

func (n *Notifier) enqueueAll() {
	for _, state := range n.allSets() {
		n.queue.AddAfter(state.key, debounce)
	}
}

// currentSettings returns the same pointer until the ConfigMap or its Secret changes.
func (n *Notifier) currentSettings(ctx context.Context) (*settings, error) {
	home := n.Installation
	configMap, configMapErr := home.ConfigMap(ctx, home.Namespace, configMapName)
	secret, secretErr := home.Secret(ctx, home.Namespace, secretName)
	general, generalErr := home.Settings(ctx, argo.SettingsConfigMap)
	certificates, certificatesErr := home.Settings(ctx, certificatesName)
	if err := errors.Join(client.IgnoreNotFound(configMapErr), client.IgnoreNotFound(secretErr), generalErr, certificatesErr); err != nil {
		return nil, err
	}
	if secret == nil {
		secret = &corev1.Secret{}
	}
	version := general["url"] + " " + secret.ResourceVersion
	if configMap != nil {
		version += " " + configMap.ResourceVersion
	}
	n.settingsMutex.Lock()
	defer n.settingsMutex.Unlock()
	if version != n.settingsVersion || !maps.Equal(certificates, n.settings.certificates) {
		n.settings = parseSettings(configMap, secret, general["url"])
		n.settings.certificates = certificates
		n.settingsVersion = version
		n.logged = map[string]bool{}
		for _, problem := range n.settings.problems {
			n.Logger.Error(problem, "A setting of the notifications is unusable")
		}
	}
	return n.settings, nil
}

// logOnce says it again after the settings have changed.
func (n *Notifier) logOnce(message string) {
	n.settingsMutex.Lock()
	defer n.settingsMutex.Unlock()
	if !n.logged[message] {
		n.logged[message] = true
		n.Logger.Info(message)
	}
}

func (n *Notifier) warnOfUndeclared(s *settings, used trigger) {
	for _, name := range triggerNames {
		if _, declared := s.triggers[triggerNamed(name)]; !declared && used&triggerNamed(name) != 0 {
			n.logOnce(fmt.Sprintf("Applications subscribe to %[1]s, so Argo CD's notifications controller logs an error for each. "+
				`To stop that, add 'trigger.%[1]s: "[]"' to %[2]s`, name, configMapName))
		}
	}
}
