package webhook

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const defaultMaxPayloadMiB = 50

var errBrokenReference = errors.New("it refers to an empty or missing key, or to a Secret that is unreadable or lacks the label app.kubernetes.io/part-of=argocd")

func (h *Handler) maxPayloadBytes(ctx context.Context) (int64, error) {
	settings, err := h.options.Installation.Settings(ctx, argo.SettingsConfigMap)
	if err != nil {
		return 0, fmt.Errorf("reading argocd-cm: %w", err)
	}
	size, err := strconv.ParseInt(strings.TrimSpace(settings["webhook.maxPayloadSizeMB"]), 10, 32)
	if err != nil || size <= 0 {
		size = defaultMaxPayloadMiB
	}
	return size << 20, nil
}

// readSecrets returns those of the keys that argocd-secret sets.
func (h *Handler) readSecrets(ctx context.Context, keys []string) (map[string]string, error) {
	home := h.options.Installation
	secret, err := home.Secret(ctx, home.Namespace, argo.SettingsSecret)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading argocd-secret: %w", err)
	}
	secrets := map[string]string{}
	for _, key := range keys {
		if value := string(secret.Data[key]); value != "" {
			if secrets[key], err = h.dereference(ctx, secret, value); err != nil {
				return nil, fmt.Errorf("%s in argocd-secret: %w", key, err)
			}
		}
	}
	return secrets, nil
}

// dereference resolves $key and $secret:key. A broken $secret:key is an error: taken literally, it would be a password
// that anyone can guess. The error does not quote it, in case it is a password after all.
func (h *Handler) dereference(ctx context.Context, own *corev1.Secret, value string) (string, error) {
	reference, ok := argo.ParseSecretReference(value)
	if !ok {
		return value, nil
	}
	secret := own
	if reference.Secret != own.Name {
		var err error
		secret, err = h.options.Installation.Secret(ctx, own.Namespace, reference.Secret)
		if err != nil || secret.Labels["app.kubernetes.io/part-of"] != "argocd" {
			return "", errBrokenReference
		}
	}
	switch resolved, found := reference.ValueIn(secret); {
	case resolved != "":
		return resolved, nil
	case !found && !strings.Contains(value, ":"):
		return value, nil // A password may start with a dollar sign.
	default:
		return "", errBrokenReference
	}
}
