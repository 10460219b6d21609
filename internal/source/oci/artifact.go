package oci

import (
	"context"
	"maps"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

// artifact is the git.Tree of an unpacked layer.
type artifact struct {
	digest             string
	directories, files []string
	contents           map[string]fileContent
}

// fileContent has an error for a broken link, which is listed as a file so that a generator that wants it fails.
type fileContent struct {
	data []byte
	err  error
}

func newArtifact(digest string, root *entry, limit *sizeLimit) (*artifact, error) {
	if len(root.children) == 0 {
		return nil, sourceerr.Unavailable("the archive is empty")
	}
	a := &artifact{digest: digest, contents: map[string]fileContent{}}
	l := lister{artifact: a, limit: limit, entered: map[*entry]bool{}}
	if err := l.list(root, "", false); err != nil {
		return nil, err
	}
	a.files = slices.Sorted(maps.Keys(a.contents))
	return a, nil
}

// chartDirectory returns the one directory that Helm packs a chart in, as the root.
func chartDirectory(root *entry) (*entry, error) {
	for _, only := range root.children {
		if len(root.children) == 1 && only.children != nil {
			only.parent = nil
			return only, nil
		}
	}
	return nil, sourceerr.Unavailable("the archive of a Helm chart must hold exactly one directory")
}

type lister struct {
	artifact *artifact
	limit    *sizeLimit
	entered  map[*entry]bool
}

// list adds what is in a directory, unless a link led back to one that is being listed. As in Argo CD, the files behind
// a link count and the directories do not.
func (l lister) list(directory *entry, prefix string, behindLink bool) error {
	if l.entered[directory] {
		return nil
	}
	l.entered[directory] = true
	defer delete(l.entered, directory)
	for _, name := range slices.Sorted(maps.Keys(directory.children)) {
		at := prefix + name
		linked := behindLink || directory.children[name].target != ""
		if linked { // A few links that refer to each other can spell billions of paths.
			if err := l.limit.take(int64(len(at)) + pathOverhead); err != nil {
				return err
			}
		}
		switch found, err := directory.follow(name, new(int)); {
		case err != nil:
			l.artifact.contents[at] = fileContent{err: err}
		case found.children == nil:
			l.artifact.contents[at] = fileContent{data: found.content}
		default:
			if !linked {
				l.artifact.directories = append(l.artifact.directories, at)
			}
			if err := l.list(found, at+"/", linked); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *artifact) Commit() string        { return a.digest }
func (a *artifact) Directories() []string { return a.directories }
func (a *artifact) Files() []string       { return a.files }

// Prefetch has nothing to do: a layer comes whole.
func (a *artifact) Prefetch(context.Context, []string) error { return nil }

func (a *artifact) ReadFile(path string, maxBytes int64) ([]byte, error) {
	switch file, ok := a.contents[path]; {
	case !ok:
		return nil, appsetstatus.Errorf(appsetstatus.ReasonInvalidParameters, "%q is not a file of the artifact", path)
	case file.err != nil:
		return nil, appsetstatus.Errorf(appsetstatus.ReasonInvalidParameters, "%q %v", path, file.err)
	case int64(len(file.data)) > maxBytes:
		return nil, sourceerr.LimitExceeded("%q is larger than %d bytes (--max-git-file-bytes)", path, maxBytes)
	default:
		return file.data, nil
	}
}
