package kustomize

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"
)

// imageEdit matches [OLD=]NAME[:TAG][@DIGEST]. A colon before a slash starts a port.
var imageEdit = regexp.MustCompile(`^(?:([^=]*)=)?((?:[^/@]+/)?[^:@]*)(?::([^@]*))?(?:@(.*))?$`)

// Edits are the options of an Application that Argo CD writes into its kustomization, with kustomize edit.
type Edits struct {
	NamePrefix, NameSuffix, Namespace string
	Images, Components                []string
	Replicas                          []struct {
		Name  string
		Count intstr.IntOrString
	}
	Patches                                     []types.Patch
	CommonLabels, CommonAnnotations             map[string]string
	ForceCommonLabels, ForceCommonAnnotations   bool
	LabelWithoutSelector, LabelIncludeTemplates bool
}

func (e Edits) apply(k *types.Kustomization) error {
	for field, value := range map[*string]string{&k.NamePrefix: e.NamePrefix, &k.NameSuffix: e.NameSuffix, &k.Namespace: e.Namespace} {
		if value != "" {
			*field = value
		}
	}
	for _, edit := range e.Replicas {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(r types.Replica) bool { return r.Name == edit.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: edit.Name, Count: int64(edit.Count.IntValue())})
	}
	k.Patches = append(k.Patches, e.Patches...)
	for _, component := range e.Components {
		if !slices.Contains(k.Components, component) {
			k.Components = append(k.Components, component)
		}
	}
	return errors.Join(e.setImages(k), e.addLabels(k), add(&k.CommonAnnotations, e.CommonAnnotations, e.ForceCommonAnnotations, "Annotations"))
}

// setImages replaces the entry of each image. A star keeps that part of the old entry.
func (e Edits) setImages(k *types.Kustomization) error {
	for _, edit := range e.Images {
		parts := imageEdit.FindStringSubmatch(edit)
		if parts == nil || parts[2] == edit {
			return fmt.Errorf("kustomize.images: %q sets no name, tag or digest", edit)
		}
		image := types.Image{Name: parts[1], NewName: parts[2], NewTag: parts[3], Digest: parts[4]}
		if image.Name == "" {
			image.Name, image.NewName = image.NewName, ""
		}
		var old types.Image
		if i := slices.IndexFunc(k.Images, func(other types.Image) bool { return other.Name == image.Name }); i >= 0 {
			old = k.Images[i]
		}
		for field, kept := range map[*string]string{&image.NewName: old.NewName, &image.NewTag: old.NewTag, &image.Digest: old.Digest} {
			if *field == "*" {
				*field = kept
			}
		}
		k.Images = append(slices.DeleteFunc(k.Images, func(other types.Image) bool { return other.Name == image.Name }), image)
		slices.SortStableFunc(k.Images, func(a, b types.Image) int { return strings.Compare(a.Name, b.Name) })
	}
	return nil
}

func (e Edits) addLabels(k *types.Kustomization) error {
	switch {
	case len(e.CommonLabels) == 0:
		return nil
	case !e.LabelWithoutSelector && e.LabelIncludeTemplates:
		return errors.New("kustomize.labelIncludeTemplates needs labelWithoutSelector")
	case !e.LabelWithoutSelector:
		return add(&k.CommonLabels, e.CommonLabels, e.ForceCommonLabels, "Labels") //nolint:staticcheck // Argo CD writes it.
	}
	i := slices.IndexFunc(k.Labels, func(l types.Label) bool { return !l.IncludeSelectors && l.IncludeTemplates == e.LabelIncludeTemplates })
	if i < 0 {
		i, k.Labels = len(k.Labels), append(k.Labels, types.Label{IncludeTemplates: e.LabelIncludeTemplates})
	}
	return add(&k.Labels[i].Pairs, e.CommonLabels, e.ForceCommonLabels, "Labels")
}

func add(to *map[string]string, pairs map[string]string, force bool, what string) error {
	if *to == nil {
		*to = map[string]string{}
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if _, taken := (*to)[key]; taken && !force {
			return fmt.Errorf("kustomize.common%s: the kustomization has %q already, and forceCommon%[1]s is not set", what, key)
		}
		value := pairs[key]
		if len(value) > 1 && value[0] == '"' && value[len(value)-1] == '"' {
			value = value[1 : len(value)-1]
		}
		(*to)[key] = value
	}
	return nil
}
