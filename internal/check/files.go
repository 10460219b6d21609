package check

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check/kustomize"
	"github.com/appsetstatus/appsetstatus/internal/check/manifest"
)

const (
	stdinPath = "-"
	stdinName = "<stdin>"
)

// file is one input.
type file struct {
	name string
	// folder is nil for standard input.
	folder folder
	// content is nil if the file was found in a directory and names nothing of Argo CD's.
	content []byte
	// named is true for a file that was given itself, and inNamed for one that lies right in a directory that was.
	named, inNamed bool
	// outside marks a link that leads out of the checkout.
	outside bool
}

// folderOf returns the folder of a path that the user named: as it is now, or else as it was at a base.
func (s *session) folderOf(path string, at *base) (folder, error) {
	now := onDisk{root: realPath(nearestDirectory(path))}
	if here := (onDisk{root: realPath(".")}); here.holds(path) {
		now = here
	}
	// The last is the checkout around the current directory, which has those inside it.
	for _, c := range s.checkouts {
		around := onDisk{root: c.root}
		switch {
		case c.mapped:
		case around.holds(path):
			now = around
		case passesThrough(c.root, path):
			return nil, fmt.Errorf("%s leads out of the checkout through a symbolic link; to check what it leads to, name that", path)
		}
	}
	if at != nil {
		if prefix, inside := at.inTree(path); inside {
			return atBase{base: at, named: absolutePath(path), prefix: prefix}, nil
		}
	}
	return now, nil
}

// passesThrough reports whether any directory on the way to a path is in a checkout.
func passesThrough(root, path string) bool {
	for path = absolutePath(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, inside := relativeTo(root, realPath(filepath.Dir(path))); inside {
			return true
		}
	}
	return false
}

// findFiles expands directories, and lists each file once. Paths that do not exist are returned apart.
func (s *session) findFiles(paths []string, at *base) (files []file, missing []string, err error) {
	list := fileList{index: map[fileIdentity]int{}}
	for _, path := range paths {
		if path == stdinPath {
			content, err := s.stdin()
			if err != nil {
				return nil, nil, err
			}
			list.files = append(list.files, file{name: stdinName, named: true, content: content})
			continue
		}
		within, err := s.folderOf(path, at)
		if err == nil {
			err = list.addPath(within, filepath.Clean(path))
		}
		if errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, path)
		} else if err != nil {
			return nil, nil, err
		}
	}
	return list.files, missing, nil
}

// fileIdentity has the content, since a link of today may have been a file of its own at the base.
type fileIdentity struct {
	realPath string
	content  [sha256.Size]byte
}

type fileList struct {
	files []file
	index map[fileIdentity]int
}

func (l *fileList) addPath(within folder, path string) error {
	isDir, err := within.isDir(path)
	if err != nil {
		return err
	}
	names := []string{path}
	if isDir {
		if names, err = within.walk(path, isManifestName); err != nil {
			return err
		}
	}
	for _, name := range names {
		f := file{name: filepath.ToSlash(name), folder: within, named: !isDir, inNamed: filepath.Dir(name) == path}
		f.content, err = within.read(name)
		f.outside = errors.Is(err, errOutside)
		if harmless := f.outside || errors.Is(err, errNoContent); err != nil && (f.named || !harmless) {
			return err
		}
		l.add(f)
	}
	return nil
}

func (l *fileList) add(f file) {
	identity := fileIdentity{realPath(f.name), sha256.Sum256(f.content)}
	if i, seen := l.index[identity]; seen {
		l.files[i].inNamed = l.files[i].inNamed || f.inNamed
		return
	}
	if !f.named && !mayMatter(manifest.Decode(f.content)) {
		f.content = nil
	}
	l.index[identity] = len(l.files)
	l.files = append(l.files, f)
}

func isManifestName(path string) bool {
	return kustomize.IsFile(path) || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}
