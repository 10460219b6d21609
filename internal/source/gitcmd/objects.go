package gitcmd

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// The modes of entries that are not ordinary files.
const (
	ModeDirectory = "040000"
	ModeLink      = "120000"
	ModeSubmodule = "160000"
)

// Entry is a path of a commit.
type Entry struct {
	Mode, Hash, Path string
}

// Entries lists all paths of a commit, each directory before what it holds.
func (c Command) Entries(ctx context.Context, commit string) ([]Entry, error) {
	output, err := c.Output(ctx, "ls-tree", "-r", "-t", "-z", "--full-tree", "--end-of-options", commit)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for record := range Records(output) {
		head, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(head)
		if len(fields) != 3 {
			return nil, fmt.Errorf("git ls-tree printed %q", record)
		}
		entries = append(entries, Entry{Mode: fields[0], Hash: fields[2], Path: path})
	}
	return entries, nil
}

// Object is a blob, tree, commit or tag.
type Object struct {
	Hash, Type string
	Size       int64
	// Content is filled by Objects only.
	Content []byte
}

// Objects reads objects, in the order of their names. It fails if one is missing.
func (c Command) Objects(ctx context.Context, names []string) ([]Object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	c.Stdin = Lines(names)
	output, err := c.Output(ctx, "cat-file", "--batch", "--buffer")
	if err != nil {
		return nil, err
	}
	objects := make([]Object, len(names))
	for i, name := range names {
		header, rest, _ := bytes.Cut(output, []byte("\n"))
		object, ok := parseHeader(string(header))
		if !ok || object.Size >= int64(len(rest)) {
			return nil, fmt.Errorf("the object %s is missing", name)
		}
		object.Content = bytes.Clone(rest[:object.Size])
		objects[i] = object
		output = rest[object.Size+1:]
	}
	return objects, nil
}

// Describe returns those of the named objects that the repository has, without their content.
func (c Command) Describe(ctx context.Context, names []string) ([]Object, error) {
	c.Stdin = Lines(names)
	return c.describe(ctx)
}

// DescribeAll returns every object of the repository, without its content.
func (c Command) DescribeAll(ctx context.Context) ([]Object, error) {
	return c.describe(ctx, "--batch-all-objects")
}

func (c Command) describe(ctx context.Context, options ...string) (objects []Object, err error) {
	output, err := c.Output(ctx, append([]string{"cat-file", "--batch-check", "--buffer"}, options...)...)
	for line := range strings.Lines(string(output)) {
		if object, ok := parseHeader(line); ok {
			objects = append(objects, object)
		}
	}
	return objects, err
}

func parseHeader(line string) (_ Object, ok bool) {
	fields := strings.Fields(line)
	if len(fields) != 3 {
		return Object{}, false
	}
	size, err := strconv.ParseInt(fields[2], 10, 64)
	return Object{Hash: fields[0], Type: fields[1], Size: size}, err == nil
}

// Lines is the input of a command that reads one name a line.
func Lines(names []string) *strings.Reader {
	return strings.NewReader(strings.Join(names, "\n") + "\n")
}

// Records splits what a command printed under its option -z.
func Records(output []byte) iter.Seq[string] {
	return strings.FieldsFuncSeq(string(output), func(r rune) bool { return r == 0 })
}
