package kustomize

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// remote matches what Kustomize would download or clone.
var remote = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|[a-z][a-z0-9-]*@|github\.com[/:])`)

// IsRemote reports whether an entry of a kustomization names a server.
func IsRemote(entry string) bool { return remote.MatchString(entry) }

// FileNames are those that make a directory a kustomization.
func FileNames() []string { return konfig.RecognizedKustomizationFileNames() }

// IsFile reports whether a path has one of the [FileNames].
func IsFile(path string) bool { return slices.Contains(FileNames(), filepath.Base(path)) }

// Outline names what a kustomization reads, relative to its directory.
type Outline struct {
	IsComponent bool
	// Includes are the files and directories of its resources and components.
	Includes []string
	Patches  []Patch
	// Settings are the files of plugins and replacements.
	Settings []string
}

// Patch is a file that changes resources.
type Patch struct {
	Path string
	// Target is nil if the patch's own kind and name select the resource.
	Target *types.Selector
}

// ReadOutline takes the content of a kustomization file.
func ReadOutline(data []byte) (Outline, error) {
	k, err := parse(data)
	if err != nil {
		return Outline{}, err
	}
	outline := Outline{
		IsComponent: k.Kind == types.ComponentKind,
		Includes:    slices.DeleteFunc(slices.Concat(k.Resources, k.Components), isNoPath),
		Settings:    slices.Concat(k.Generators, k.Transformers, k.Validators, k.Configurations),
	}
	for _, replacement := range k.Replacements {
		outline.Settings = append(outline.Settings, replacement.Path)
	}
	outline.Settings = slices.DeleteFunc(outline.Settings, isNoPath)
	for _, path := range k.PatchesStrategicMerge { //nolint:staticcheck // Users still write it.
		outline.Patches = append(outline.Patches, Patch{Path: string(path)})
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // Users still write it.
		outline.Patches = append(outline.Patches, Patch{Path: patch.Path, Target: patch.Target})
	}
	outline.Patches = slices.DeleteFunc(outline.Patches, func(patch Patch) bool { return isNoPath(patch.Path) })
	return outline, nil
}

func parse(data []byte) (*types.Kustomization, error) {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return nil, err
	}
	k.FixKustomization()
	return &k, nil
}

func isNoPath(entry string) bool { return entry == "" || isInline(entry) || remote.MatchString(entry) }

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.Contains(entry, ": ")
}
