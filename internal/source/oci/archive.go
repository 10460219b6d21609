package oci

import (
	"archive/tar"
	"errors"
	"io"
	"path"
	"path/filepath"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	// pathOverhead is about what an entry takes in memory besides its path and content.
	pathOverhead = 256
	// These are Linux's limits.
	maxPathBytes = 4096
	maxLinkHops  = 40
)

var (
	errLinkDangles = errors.New("is a symbolic link to nothing")
	errLinkEscapes = errors.New("is a symbolic link that leads out of the archive")
	errLinkLoops   = errors.New("is a symbolic link in a loop")
)

// entry is a directory if it has a map of children, a symbolic link if it has a target, and otherwise a file.
type entry struct {
	parent   *entry
	children map[string]*entry
	target   string
	content  []byte
}

// sizeLimit counts the memory that an artifact takes.
type sizeLimit struct{ used, max int64 }

func (l *sizeLimit) take(bytes int64) error {
	if bytes > l.max-l.used {
		return sourceerr.FetchTooLarge("the unpacked artifact", l.max)
	}
	l.used += bytes
	return nil
}

// unpack reads a tar archive into memory and returns its root. An entry that points out of the archive fails it whole.
func unpack(archive io.Reader, limit *sizeLimit) (*entry, error) {
	root := &entry{children: map[string]*entry{}}
	// The reader skips any number of extended headers by itself, so the stream has a bound of its own.
	stream := &io.LimitedReader{R: archive, N: limit.max + 1}
	reader := tar.NewReader(stream)
	for {
		header, err := reader.Next()
		if err == nil {
			err = root.add(header, reader, limit)
		}
		switch {
		case stream.N == 0:
			return nil, sourceerr.FetchTooLarge("the unpacked artifact", limit.max)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		}
	}
}

// add is called on the root. Devices and pipes are left out.
func (e *entry) add(header *tar.Header, content io.Reader, limit *sizeLimit) error {
	name := path.Clean(strings.TrimLeft(header.Name, "/"))
	if !filepath.IsLocal(name) {
		return sourceerr.Unavailable("the entry %.200q leads out of the archive", header.Name)
	}
	if len(name) > maxPathBytes || len(header.Linkname) > maxPathBytes {
		return sourceerr.LimitExceeded("the path or target of %.200q is longer than %d bytes", name, maxPathBytes)
	}
	added := &entry{}
	switch header.Typeflag {
	case tar.TypeDir:
		_, err := e.directory(name, limit)
		return err
	case tar.TypeSymlink:
		added.target = header.Linkname
		if path.IsAbs(added.target) || !filepath.IsLocal(path.Join(path.Dir(name), added.target)) {
			return sourceerr.Unavailable("the link %.200q leads out of the archive", header.Name)
		}
	case tar.TypeLink:
		original, err := e.follow(strings.TrimLeft(header.Linkname, "/"), new(int))
		if err != nil || original.children != nil {
			return sourceerr.Unavailable("the hard link %.200q leads to no file of the archive", header.Name)
		}
		added.content = original.content
	case tar.TypeReg, tar.TypeGNUSparse:
		if err := limit.take(header.Size); err != nil {
			return err
		}
		var err error
		if added.content, err = inflight.ReadAll(content); err != nil {
			return err
		}
	default:
		return nil
	}
	return e.insert(name, added, limit)
}

func (e *entry) insert(name string, added *entry, limit *sizeLimit) (err error) {
	if added.parent, err = e.directory(path.Dir(name), limit); err != nil {
		return err
	}
	base := path.Base(name)
	earlier, exists := added.parent.children[base]
	isDirectory := exists && earlier.children != nil
	if isDirectory || name == "." {
		return sourceerr.Unavailable("%.200q is both a directory and a file", name)
	}
	added.parent.children[base] = added
	return limit.take(int64(len(name)+len(added.target)) + pathOverhead)
}

// directory returns the directory at a clean path, and makes those that the archive does not list.
func (e *entry) directory(name string, limit *sizeLimit) (*entry, error) {
	if name == "." {
		return e, nil
	}
	at := e
	for step := range strings.SplitSeq(name, "/") {
		if at.children[step] == nil {
			if err := limit.take(int64(len(name)) + pathOverhead); err != nil {
				return nil, err
			}
			at.children[step] = &entry{parent: at, children: map[string]*entry{}}
		}
		if at = at.children[step]; at.children == nil {
			return nil, sourceerr.Unavailable("%.200q is a directory, and %.200q on the way to it is a file or a link", name, step)
		}
	}
	return at, nil
}

// follow returns the file or directory at a path from a directory, resolving each step as the kernel would.
func (e *entry) follow(name string, hops *int) (*entry, error) {
	if *hops++; *hops > maxLinkHops {
		return nil, errLinkLoops
	}
	at := e
	for step := range strings.SplitSeq(name, "/") {
		switch next := at.children[step]; {
		case at.children == nil:
			return nil, errLinkDangles
		case step == "" || step == ".":
		case step == ".." && at.parent == nil:
			return nil, errLinkEscapes
		case step == "..":
			at = at.parent
		case next == nil:
			return nil, errLinkDangles
		case next.target == "":
			at = next
		default:
			var err error
			if at, err = at.follow(next.target, hops); err != nil {
				return nil, err
			}
		}
	}
	return at, nil
}
