package check

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/appsetstatus/appsetstatus/internal/check/kustomize"
	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
)

// generatesOurs matches a kustomization that may make a hook's ConfigMap, or that of the controller's settings.
var generatesOurs = regexp.MustCompile(`\.lua\b|` + settingsConfigMap)

// kustomization is a directory with a kustomization file.
type kustomization struct {
	folder folder
	// name is that of the file.
	name    string
	outline kustomize.Outline
	// parts are the files that it reads itself, and includes the kustomizations.
	parts    []part
	includes []*kustomization
	// holdsSets and matters are about its own file and its parts.
	holdsSets, matters bool
	included           bool
	// isBroken says that what it includes cannot be told.
	isBroken bool
}

// part is a file of a kustomization.
type part struct {
	name       string
	isResource bool
	patch      *kustomize.Patch
	// content is nil unless it looks like one of ours.
	content []byte
}

// overlays knows which kustomizations to build, and which files are theirs. Its keys are real paths.
type overlays struct {
	byDirectory map[string]*kustomization
	built       map[*kustomization]bool
	used        map[string]bool
	// tops has the names of those that no other includes.
	tops []string
}

func newOverlays(files []file) *overlays {
	o := &overlays{byDirectory: map[string]*kustomization{}, built: map[*kustomization]bool{}, used: map[string]bool{}}
	files = slices.DeleteFunc(slices.Clone(files), func(f file) bool { return f.folder == nil || !kustomize.IsFile(f.name) })
	found := make([]*kustomization, len(files))
	for i, f := range files {
		found[i] = o.read(f.folder, filepath.Dir(f.name))
	}
	for i, k := range found {
		if k == nil || k.outline.IsComponent {
			continue
		}
		isTop := !k.included || files[i].named || files[i].inNamed
		if isTop {
			o.tops = append(o.tops, k.name)
		}
		o.built[k] = isTop && slices.ContainsFunc(k.closure(), func(k *kustomization) bool { return k.matters || k.isBroken })
	}
	for _, k := range found {
		for _, member := range k.closure() {
			for _, p := range member.parts {
				// The resources of one that is not built are read as plain files.
				o.used[realPath(p.name)] = o.used[realPath(p.name)] || o.built[k] || !p.isResource
			}
		}
	}
	return o
}

// read returns nil for a directory without a kustomization.
func (o *overlays) read(within folder, directory string) *kustomization {
	if known := o.byDirectory[realPath(directory)]; known != nil {
		return known
	}
	for _, name := range kustomize.FileNames() {
		if content, err := within.read(joinPath(directory, name)); err == nil {
			k := &kustomization{folder: within, name: joinPath(directory, name)}
			o.byDirectory[realPath(directory)] = k
			o.fill(k, manifest.Decode(content))
			return k
		}
	}
	return nil
}

func (o *overlays) fill(k *kustomization, content []byte) {
	directory := filepath.Dir(k.name)
	k.holdsSets = isSet.Match(content)
	k.matters = isOurs.Match(content) || generatesOurs.Match(content)
	outline, err := kustomize.ReadOutline(content)
	if err != nil {
		// Its build says what is wrong. Until that is mended, any file beside it may be its own.
		k.isBroken = true
		names, _ := k.folder.walk(directory, func(path string) bool { return filepath.Dir(path) == directory && isManifestName(path) })
		for _, name := range names {
			k.add(part{name: filepath.ToSlash(name), isResource: true})
		}
		return
	}
	k.outline = outline
	for _, entry := range outline.Includes {
		path := joinPath(directory, entry)
		if isDir, _ := k.folder.isDir(path); !isDir {
			k.add(part{name: path, isResource: true})
		} else if included := o.read(k.folder, path); included != nil {
			included.included = !slices.Contains(included.closure(), k) // One of a cycle must be built, to report it.
			k.includes = append(k.includes, included)
		}
	}
	for i, patch := range outline.Patches {
		k.add(part{name: joinPath(directory, patch.Path), patch: &outline.Patches[i]})
	}
	for _, entry := range outline.Settings {
		k.add(part{name: joinPath(directory, entry)})
	}
}

func (k *kustomization) add(p part) {
	content, _ := k.folder.read(p.name) // The build reports what cannot be read.
	if content = manifest.Decode(content); isOurs.Match(content) {
		p.content = content
		k.matters = true
		k.holdsSets = k.holdsSets || definesSet.Match(content)
	}
	k.matters = k.matters || isApplication.Match(content)
	k.parts = append(k.parts, p)
}

// closure returns all that a build of it reads, itself last. It may be called on nil.
func (k *kustomization) closure() (all []*kustomization) {
	seen := map[*kustomization]bool{nil: true}
	var visit func(k *kustomization)
	visit = func(k *kustomization) {
		if seen[k] {
			return
		}
		seen[k] = true
		for _, included := range k.includes {
			visit(included)
		}
		all = append(all, k)
	}
	visit(k)
	return all
}

// toBuild returns the kustomization of a file once, unless another includes it or it has nothing of Argo CD's.
func (o *overlays) toBuild(f file) *kustomization {
	k := o.byDirectory[realPath(filepath.Dir(f.name))]
	if !o.built[k] {
		return nil
	}
	delete(o.built, k)
	return k
}

func (o *overlays) uses(path string) bool { return o.used[realPath(path)] }

// encloses reports whether a file is in or below the directory of a kustomization.
func (o *overlays) encloses(path string) bool {
	for path = realPath(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if o.byDirectory[path] != nil {
			return true
		}
	}
	return false
}
