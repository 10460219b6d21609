package check

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check/kustomize"
	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// build adds the objects of a kustomization.
func (l *loader) build(ctx context.Context, k *kustomization) error {
	result, err := kustomize.Build(ctx, l.workers, absolutePath(filepath.Dir(k.name)), k.open)
	if err != nil {
		result.Failure = err.Error()
	}
	holdsSets := slices.ContainsFunc(k.closure(), func(k *kustomization) bool { return k.holdsSets })
	if result.Failure != "" {
		l.buildFailed(k, result, holdsSets)
		return ctx.Err()
	}
	if len(result.LeftOut) > 0 && holdsSets {
		l.in.reportPartial(k.name, "built without "+strings.Join(result.LeftOut, ", ")+", since nothing remote is fetched and no plugin is run")
	}
	sources := k.sources()
	for _, resource := range result.Resources {
		if !mayMatter(resource.YAML) {
			continue
		}
		origin := k.name
		if resource.Origin != "" {
			origin = joinPath(filepath.Dir(k.name), resource.Origin)
		}
		objects, _ := manifest.Parse(origin, resource.YAML) // The library has just encoded it.
		for i := range objects {
			objects[i].BuiltBy = k.name
			objects[i].Sources = sourcesOf(&objects[i], sources)
			l.in.add(&objects[i], false)
		}
	}
	return nil
}

func (k *kustomization) open(path string) kustomize.File {
	var file kustomize.File
	var err error
	if file.IsDir, err = k.folder.isDir(path); err == nil && !file.IsDir {
		file.Content, err = k.folder.read(path)
	}
	if err != nil {
		return kustomize.File{Missing: err.Error(), Withheld: errors.Is(err, errOutside)}
	}
	return file
}

func (l *loader) buildFailed(k *kustomization, result kustomize.Result, holdsSets bool) {
	if !holdsSets && !k.isBroken {
		l.in.assumeEmpty(k.name)
		return
	}
	// Our own reader knows the line.
	for _, member := range k.closure() {
		for _, p := range member.parts {
			if _, problems := manifest.Parse(p.name, p.content); len(problems) > 0 {
				l.in.report(SeverityError, Location{p.name, problems[0].Line}, problems[0].Message)
				l.in.unread = append(l.in.unread, k.name)
				return
			}
		}
	}
	severity := SeverityError
	if result.Excused || !holdsSets {
		severity = SeverityNotChecked
	}
	message := strings.ReplaceAll(result.Failure, absolutePath(".")+string(filepath.Separator), "")
	message = "this cannot be built: " + strings.Join(strings.Fields(redact.Text(message)), " ")
	if len(result.LeftOut) > 0 {
		message += "; left out were " + strings.Join(result.LeftOut, ", ")
	}
	l.in.skip(severity, Location{File: k.name}, message)
}

// source is a document that went into a build.
type source struct {
	manifest.Object
	patch *kustomize.Patch
}

// sources are in the order in which they take effect.
func (k *kustomization) sources() (all []source) {
	for _, member := range k.closure() {
		for _, p := range member.parts {
			objects, _ := manifest.Parse(p.name, p.content)
			for _, object := range objects {
				all = append(all, source{object, p.patch})
			}
		}
	}
	return all
}

// sourcesOf returns the resource that an object was made from, and then its patches.
func sourcesOf(built *manifest.Object, all []source) (found []manifest.Object) {
	// A kustomization may add a prefix and a suffix to a name.
	for _, s := range all {
		isOrigin := s.patch == nil && s.Kind == built.Kind && realPath(s.File) == realPath(built.File) && strings.Contains(built.Name, s.Name)
		if isOrigin && (found == nil || len(s.Name) > len(found[0].Name)) {
			found = []manifest.Object{s.Object}
		}
	}
	if found == nil {
		return nil
	}
	names := []string{built.Name, found[0].Name}
	for _, s := range all {
		if s.patch == nil || s.Kind != built.Kind {
			continue
		}
		applies := slices.Contains(names, s.Name)
		if target := s.patch.Target; target != nil {
			toAll := target.Name == "" && target.LabelSelector == "" && target.AnnotationSelector == ""
			applies = toAll || slices.Contains(names, target.Name)
		}
		if applies {
			found = append(found, s.Object)
		}
	}
	return found
}
