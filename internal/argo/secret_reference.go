package argo

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// SettingsSecret is the Secret that holds Argo CD's own keys and passwords.
const SettingsSecret = "argocd-secret"

// SecretReference is a setting that stands for a key of a Secret in Argo CD's namespace.
type SecretReference struct{ Secret, Key string }

// ParseSecretReference reads $SECRET:KEY, or $KEY for a key of [SettingsSecret]. Any other text is no reference.
func ParseSecretReference(setting string) (SecretReference, bool) {
	reference, ok := strings.CutPrefix(setting, "$")
	if !ok {
		return SecretReference{}, false
	}
	if secret, key, ok := strings.Cut(reference, ":"); ok {
		return SecretReference{secret, key}, true
	}
	return SecretReference{SettingsSecret, reference}, true
}

// ValueIn returns the key's value without the space around it, and whether the Secret has the key.
func (r SecretReference) ValueIn(secret *corev1.Secret) (string, bool) {
	value, ok := secret.Data[r.Key]
	return strings.TrimSpace(string(value)), ok
}
