package argodeploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Process is what the kubelet would start for a container, as far as it bears on an ApplicationSet controller's settings.
type Process struct {
	Arguments []string
	Variables map[string]string
}

// Resolver reads the ConfigMaps and Secrets that containers take variables from. It is not safe for concurrent use.
type Resolver struct {
	Reader    client.Reader
	Namespace string
	// Masked names a ConfigMap whose keys count as empty where a variable refers to one of them.
	Masked string

	sources map[source]map[string]string
}

type source struct {
	secret bool
	name   string
}

// Resolve fills in a container's variables, and those that its arguments refer to. An absent source gives nothing.
func (r *Resolver) Resolve(ctx context.Context, container corev1.Container) (Process, error) {
	process := Process{Arguments: slices.Concat(container.Command, container.Args), Variables: map[string]string{}}
	for _, from := range container.EnvFrom {
		data, err := r.read(ctx, sourceOf(from))
		if err != nil {
			return process, err
		}
		for key, value := range data {
			process.Variables[from.Prefix+key] = value
		}
	}
	commandLine := strings.Join(process.Arguments, " ")
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			process.Variables[variable.Name] = process.expand(variable.Value)
			continue
		}
		inArguments := strings.Contains(commandLine, "$("+variable.Name+")")
		if !inArguments && !strings.HasPrefix(variable.Name, "ARGOCD_") {
			continue // Probably a token, which is better left unread.
		}
		from, key := keyOf(variable.ValueFrom)
		data, err := r.read(ctx, from)
		if err != nil {
			return process, err
		}
		value, found := data[key]
		if from == (source{name: r.Masked}) && !inArguments {
			value = ""
		}
		if found {
			process.Variables[variable.Name] = value
		}
	}
	for i, argument := range process.Arguments {
		process.Arguments[i] = process.expand(argument)
	}
	return process, nil
}

// expand leaves a reference to an unknown variable as it is, as the kubelet does.
func (p Process) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	replacements := []string{"$$", "$"}
	for name, value := range p.Variables {
		replacements = append(replacements, "$("+name+")", value)
	}
	return strings.NewReplacer(replacements...).Replace(text)
}

func sourceOf(from corev1.EnvFromSource) source {
	switch {
	case from.SecretRef != nil:
		return source{secret: true, name: from.SecretRef.Name}
	case from.ConfigMapRef != nil:
		return source{name: from.ConfigMapRef.Name}
	}
	return source{}
}

func keyOf(from *corev1.EnvVarSource) (source, string) {
	switch {
	case from.SecretKeyRef != nil:
		return source{secret: true, name: from.SecretKeyRef.Name}, from.SecretKeyRef.Key
	case from.ConfigMapKeyRef != nil:
		return source{name: from.ConfigMapKeyRef.Name}, from.ConfigMapKeyRef.Key
	}
	return source{}, ""
}

func (r *Resolver) read(ctx context.Context, from source) (map[string]string, error) {
	if data, known := r.sources[from]; known || from.name == "" {
		return data, nil
	}
	key := client.ObjectKey{Namespace: r.Namespace, Name: from.name}
	data := map[string]string{}
	var err error
	if from.secret {
		var secret corev1.Secret
		err = r.Reader.Get(ctx, key, &secret)
		for name, value := range secret.Data {
			data[name] = string(value)
		}
	} else {
		var configMap corev1.ConfigMap
		err = r.Reader.Get(ctx, key, &configMap)
		data = configMap.Data
	}
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the variables in %s: %w", from.name, err)
	}
	if r.sources == nil {
		r.sources = map[source]map[string]string{}
	}
	r.sources[from] = data
	return data, nil
}
