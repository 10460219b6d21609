package oci

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	// pathOverhead is about what a node takes in memory besides its path and content.
	pathOverhead = 128
	// maxPathBytes is Linux's limit.
	maxPathBytes = 4096
)

// sizeLimit counts the memory that an artifact takes.
type sizeLimit struct{ used, max int64 }

func (l *sizeLimit) take(bytes int64) error {
	if bytes > l.max-l.used {
		return sourceerr.FetchTooLarge("the unpacked artifact", l.max)
	}
	l.used += bytes
	return nil
}

// unpacker reads a tar archive into memory.
type unpacker struct {
	root  *git.Node
	files git.Archive
	limit *sizeLimit
}

// unpack fails whole for an entry that points out of the archive.
func (u *unpacker) unpack(archive io.Reader) error {
	// The reader skips any number of extended headers by itself, so the stream has a bound of its own.
	stream := &io.LimitedReader{R: archive, N: u.limit.max + 1}
	reader := tar.NewReader(stream)
	for {
		header, err := reader.Next()
		if err == nil {
			err = u.add(header, reader)
		}
		switch {
		case stream.N == 0:
			return sourceerr.FetchTooLarge("the unpacked artifact", u.limit.max)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// add leaves devices and pipes out.
func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	name := path.Clean(strings.TrimLeft(header.Name, "/"))
	if !filepath.IsLocal(name) {
		return sourceerr.Unavailable("the entry %.200q leads out of the archive", header.Name)
	}
	if len(name) > maxPathBytes || len(header.Linkname) > maxPathBytes {
		return sourceerr.LimitExceeded("the path or target of %.200q is longer than %d bytes", name, maxPathBytes)
	}
	var added *git.Node
	switch header.Typeflag {
	case tar.TypeDir:
		_, err := u.directory(name)
		return err
	case tar.TypeSymlink:
		added = git.NewLink(nil, header.Linkname)
		if path.IsAbs(header.Linkname) || !filepath.IsLocal(path.Join(path.Dir(name), header.Linkname)) {
			return sourceerr.Unavailable("the link %.200q leads out of the archive", header.Name)
		}
	case tar.TypeLink:
		original, err := git.NewLink(u.root, strings.TrimLeft(header.Linkname, "/")).Follow()
		if err != nil || original.Children != nil {
			return sourceerr.Unavailable("the hard link %.200q leads to no file of the archive", header.Name)
		}
		added = new(*original)
	case tar.TypeReg, tar.TypeGNUSparse:
		if err := u.limit.take(header.Size); err != nil {
			return err
		}
		data, err := inflight.ReadAll(content)
		if err != nil {
			return err
		}
		added = u.files.NewFile(data)
	default:
		return nil
	}
	return cmp.Or(u.insert(name, added), u.limit.take(int64(len(name)+len(header.Linkname))+pathOverhead))
}

func (u *unpacker) insert(name string, added *git.Node) (err error) {
	if added.Parent, err = u.directory(path.Dir(name)); err != nil {
		return err
	}
	base := path.Base(name)
	earlier, exists := added.Parent.Children[base]
	isDirectory := exists && earlier.Children != nil
	if isDirectory || name == "." {
		return sourceerr.Unavailable("%.200q is both a directory and a file", name)
	}
	added.Parent.Children[base] = added
	return nil
}

// directory returns the directory at a clean path, and makes those that the archive does not list.
func (u *unpacker) directory(name string) (*git.Node, error) {
	if name == "." {
		return u.root, nil
	}
	at := u.root
	for step := range strings.SplitSeq(name, "/") {
		if at.Children[step] == nil {
			if err := u.limit.take(int64(len(name)) + pathOverhead); err != nil {
				return nil, err
			}
			at.Children[step] = git.NewDirectory(at)
		}
		if at = at.Children[step]; at.Children == nil {
			return nil, sourceerr.Unavailable("%.200q is a directory, and %.200q on the way to it is a file or a link", name, step)
		}
	}
	return at, nil
}

// tree returns what was unpacked. The root of a Helm chart is the one directory that it is packed in.
func (u *unpacker) tree(digest string, isChart bool) (git.Tree, error) {
	root := u.root
	if isChart {
		top := slices.Collect(maps.Values(root.Children))
		if len(top) != 1 || top[0].Children == nil {
			return nil, sourceerr.Unavailable("the archive of a Helm chart must hold exactly one directory")
		}
		root = top[0]
		root.Parent = nil
	}
	if len(root.Children) == 0 {
		return nil, sourceerr.Unavailable("the archive is empty")
	}
	tree, bytes, err := u.files.Tree(root, digest, u.limit.max)
	if err != nil {
		return nil, sourceerr.Wrap("the unpacked artifact", err)
	}
	return tree, u.limit.take(bytes)
}
