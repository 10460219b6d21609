package check

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

var (
	// writtenRow matches the origins of rows that somebody wrote down.
	writtenRow = regexp.MustCompile(`list\.elements\[|git\.files\[`)
	// gitFile finds the file, quoted or not, and the index of the item in it.
	gitFile = regexp.MustCompile(`git\.files\[("(?:[^"\\]|\\.)*"|[^\]]*)\](?:\[(\d+)\])?`)
	// topGenerator finds the generator that may have a template of its own.
	topGenerator = regexp.MustCompile(`^generators\[\d+\]\.\w+`)
	// An origin names the first child of a matrix or a merge without its index.
	firstChildren = strings.NewReplacer("matrix.", "matrix.generators[0].", "merge.", "merge.generators[0].")
)

// originLocator finds where the rows of a set come from.
type originLocator struct {
	*evaluation
	itemLines map[string][]int
}

// locate returns the Git file of a row if that is in a working tree, and otherwise its element or its generator.
func (o *originLocator) locate(origin string) Location {
	if strings.Contains(origin, "git.files[") {
		if at, ok := o.locateGitFile(origin); ok {
			return at
		}
	}
	if !strings.HasPrefix(origin, "generators[") {
		return locate(o.manifest, origin)
	}
	first, second, _ := strings.Cut(origin, " + ")
	at := locate(o.manifest, "spec."+firstChildren.Replace(first))
	if top := topGenerator.FindString(first); strings.HasPrefix(second, "list.") && !strings.Contains(first, "list.elements[") {
		if path := "spec." + top + ".generators[1]." + second; o.manifest.Has(path) {
			at = locate(o.manifest, path)
		}
	}
	return at
}

func (o *originLocator) locateGitFile(origin string) (Location, bool) {
	match := gitFile.FindStringSubmatch(origin)
	if match == nil {
		return Location{}, false
	}
	name := match[1]
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	for _, directory := range o.workingTrees {
		path := filepath.Join(directory, filepath.FromSlash(name))
		if _, err := os.Lstat(path); err == nil {
			return Location{filepath.ToSlash(path), o.itemLine(path, match[2])}, true
		}
	}
	return Location{}, false
}

func (o *originLocator) itemLine(path, item string) int {
	index, err := strconv.Atoi(item)
	if err != nil {
		return 1
	}
	lines, known := o.itemLines[path]
	if !known {
		data, _ := readFile(path) // The generator has just read it; if it is gone, so is the line.
		lines = manifest.ItemLines(data)
		o.itemLines[path] = lines
	}
	if index < len(lines) {
		return lines[index]
	}
	return 1
}

// withLine moves to the line of a place, if it is in that file.
func withLine(at Location, about fieldpath.Place) Location {
	inFile := about.File != "" && strings.HasSuffix("/"+at.File, "/"+about.File)
	if inFile && about.Line > 0 {
		at.Line = about.Line
	}
	return at
}

// locateField finds the field of a place, if it has one. A generator's own template wins, as it does in rendering.
func (e *evaluation) locateField(origin string, about fieldpath.Place) (Location, bool) {
	if about.SetField != "" {
		return locate(e.manifest, about.SetField), true
	}
	if about.TemplateField == "" {
		return Location{}, false
	}
	path := "spec.template." + about.TemplateField
	ownPath := "spec." + topGenerator.FindString(origin) + ".template." + about.TemplateField
	_, rest := e.manifest.Line(path)
	_, ownRest := e.manifest.Line(ownPath)
	if len(ownRest) <= len(rest) && len(rest) < len(about.TemplateField) {
		path = ownPath
	}
	return locate(e.manifest, path), true
}
