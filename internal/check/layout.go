package check

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const enoughEvidence = 2

// layout tells the folders of different Argo CDs apart. Two folders side by side belong to different ones if each
// has sets, and both define something that an Argo CD has only once: the same project, argocd-cm, or the same set as an
// overlay or a chart. Two sets in plain files count as much: one alone may be a copy whose name was left by mistake.
type layout struct {
	// defined has the weight of those things for each absolute directory, with all below it.
	defined  map[string]map[string]int
	withSets map[string]bool
	verdicts map[[2]string]bool
	absolute map[string]string
	// divided has the directories in which that has made a difference.
	divided map[string]bool
}

func newLayout(in *inputs) *layout {
	l := &layout{
		defined: map[string]map[string]int{}, withSets: map[string]bool{},
		verdicts: map[[2]string]bool{}, absolute: map[string]string{}, divided: map[string]bool{},
	}
	for _, input := range in.sets {
		for directory := l.directoryOf(input.manifest.Unit()); directory != path.Dir(directory); directory = path.Dir(directory) {
			l.withSets[directory] = true
		}
		l.define(input.manifest.Unit(), "set "+input.key(), 1)
		if input.manifest.BuiltBy != "" {
			l.define(input.manifest.Unit(), "built set "+input.key(), enoughEvidence)
		}
	}
	for _, object := range in.objects {
		if isProject(object.Object) || object.GetName() == argo.SettingsConfigMap {
			// An inventory repeats the projects of its own Argo CD.
			l.define(object.manifest.Unit(), fmt.Sprint(object.listed, object.manifest.Kind, object.GetNamespace(), "/", object.GetName()), enoughEvidence)
		}
	}
	return l
}

func (l *layout) directoryOf(file string) string {
	if l.absolute[file] == "" {
		l.absolute[file] = path.Dir(filepath.ToSlash(absolutePath(file)))
	}
	return l.absolute[file]
}

func (l *layout) define(file, identity string, weight int) {
	for directory := l.directoryOf(file); directory != path.Dir(directory); directory = path.Dir(directory) {
		if l.defined[directory] == nil {
			l.defined[directory] = map[string]int{}
		}
		l.defined[directory][identity] = weight
	}
}

// apart reports whether two files are for different Argo CDs.
func (l *layout) apart(a, b string) bool {
	key := [2]string{l.directoryOf(a), l.directoryOf(b)}
	verdict, known := l.verdicts[key]
	if !known {
		verdict = l.decide(strings.Split(key[0], "/"), strings.Split(key[1], "/"))
		l.verdicts[key] = verdict
	}
	return verdict
}

func (l *layout) decide(a, b []string) bool {
	for i := range min(len(a), len(b)) {
		if a[i] == b[i] {
			continue
		}
		first := strings.Join(a[:i+1], "/")
		second := strings.Join(b[:i+1], "/")
		evidence := 0
		for identity := range l.defined[first] {
			if evidence += l.defined[second][identity]; l.withSets[first] && l.withSets[second] && evidence >= enoughEvidence {
				l.divided[strings.Join(a[:i], "/")] = true
				return true
			}
		}
		break
	}
	return false
}

// branches reports whether the way from a file to another, which may be of another revision, leaves its Argo CD.
func (l *layout) branches(from, to string) bool {
	directory := l.directoryOf(from)
	holdsOther := func(directory string) bool { return strings.HasPrefix(l.directoryOf(to)+"/", directory+"/") }
	if holdsOther(directory) {
		return false
	}
	for !holdsOther(path.Dir(directory)) && directory != path.Dir(directory) {
		directory = path.Dir(directory)
	}
	for sibling := range l.withSets {
		if path.Dir(sibling) == path.Dir(directory) && l.decide(strings.Split(directory, "/"), strings.Split(sibling, "/")) {
			return true
		}
	}
	return false
}

func (l *layout) assumptions() (assumptions []string) {
	for _, directory := range slices.Sorted(maps.Keys(l.divided)) {
		if relative, inside := relativeTo(absolutePath("."), filepath.FromSlash(directory)); inside {
			directory = relative
		}
		assumptions = append(assumptions, fmt.Sprintf("the folders in %s/ that define the same project or set belong to different Argo CDs", directory))
	}
	return assumptions
}
