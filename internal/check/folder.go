package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// maxInputBytes is far above any manifest, and keeps an endless stream from taking all memory.
const maxInputBytes = 256 << 20

var errOutside = errors.New("is outside the checkout, and is not read")

// folder is what an input may read: its checkout as it is now, or as it was at the base. Paths are as the user would
// write them.
type folder interface {
	// isDir fails with fs.ErrNotExist or errOutside if there is nothing to read.
	isDir(path string) (bool, error)
	read(path string) ([]byte, error)
	// walk returns the wanted files below a directory.
	walk(directory string, wanted func(path string) bool) ([]string, error)
}

func hasFile(f folder, path string) bool {
	isDir, err := f.isDir(path)
	return err == nil && !isDir
}

// onDisk is the files below a real path, without Git's own, which may hold credentials.
type onDisk struct{ root string }

func (d onDisk) holds(path string) bool {
	relative, inside := relativeTo(d.root, realPath(path))
	return inside && !slices.Contains(strings.Split(strings.ToLower(relative), "/"), ".git")
}

func (d onDisk) isDir(path string) (bool, error) {
	if !d.holds(path) {
		return false, fmt.Errorf("%s %w", path, errOutside)
	}
	info, err := os.Stat(path)
	if err != nil {
		return false, fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	return info.IsDir(), nil
}

func (d onDisk) read(path string) ([]byte, error) {
	if _, err := d.isDir(path); err != nil {
		return nil, err
	}
	return readFile(path)
}

// walk follows links as a checkout of the base does. It lists a wanted one that leads outside, for read to refuse.
func (d onDisk) walk(directory string, wanted func(string) bool) ([]string, error) {
	var files []string
	entered := map[string]bool{}
	for queue := []string{directory}; len(queue) > 0; queue = queue[1:] {
		// The separator makes the walk enter a link.
		err := filepath.WalkDir(queue[0]+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir():
				identity := realPath(path)
				if entry.Name() == ".git" || entered[identity] {
					return fs.SkipDir
				}
				entered[identity] = true
			case entry.Type()&fs.ModeSymlink != 0:
				if isDir, err := d.isDir(path); isDir {
					queue = append(queue, path)
				} else if wanted(path) && !errors.Is(err, fs.ErrNotExist) {
					files = append(files, path)
				}
			case entry.Type().IsRegular() && entry.Name() != ".git" && wanted(path):
				files = append(files, path)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// relativeTo takes two absolute paths. The result has slashes, and is "." for the directory itself.
func relativeTo(directory, path string) (relative string, inside bool) {
	relative, err := filepath.Rel(directory, path)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// absolutePath is called for every file, and filepath.Abs would look at the disk twice more each time.
func absolutePath(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	here, _ := syscall.Getwd() // Without one, the path stays relative.
	return filepath.Join(here, path)
}

// realPath is absolute and free of symlinks as far as the path exists.
func realPath(path string) string {
	path = absolutePath(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func readFile(path string) ([]byte, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	return readAll(path, opened)
}

func readAll(name string, reader io.Reader) ([]byte, error) {
	if reader == nil {
		return nil, fmt.Errorf("%s: nothing to read from", name)
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxInputBytes+1))
	if err == nil && len(data) > maxInputBytes {
		err = fmt.Errorf("%s: larger than %d MiB", name, maxInputBytes>>20)
	}
	return data, err
}
