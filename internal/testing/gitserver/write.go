package gitserver

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/appsetstatus/appsetstatus/internal/source/gitcmd"
)

// DefaultBranch is where HEAD points.
const DefaultBranch = "main"

// author has a fixed time, so that the same history always has the same commits.
const author = "appsetstatus <appsetstatus@example.com> 1767225600 +0000"

// Change is the whole content of a commit, and how it is made.
type Change struct {
	// Branch is DefaultBranch when empty. A new branch starts with no history.
	Branch string
	Files  map[string][]byte
	// Symlinks maps paths to targets.
	Symlinks map[string]string
	// Submodules maps paths to other repositories; a .gitmodules file is written unless Files has one.
	Submodules map[string]Submodule
	// Force replaces the branch's history, as a force-push does.
	Force bool
	// Merges are further parents.
	Merges []string
	// Message has a default.
	Message string
	// Signer, if any, signs the commit.
	Signer *openpgp.Entity
}

// Submodule pins a commit of another repository.
type Submodule struct {
	URL, Commit string
}

// Commit makes files the whole content of a branch, and returns the new commit.
func (s *Server) Commit(repo, branch string, files map[string][]byte) (sha string, err error) {
	return s.Push(repo, Change{Branch: branch, Files: files})
}

// Push is Commit with more choices.
func (s *Server) Push(repo string, change Change) (sha string, err error) {
	if err := s.create(repo); err != nil {
		return "", err
	}
	err = s.with(repo, func(r *repository) error {
		sha, err = r.commit(change)
		return err
	})
	return sha, err
}

// SetRef points a full ref, such as refs/tags/v1 or refs/pull/1/head, at an object. An empty sha deletes the ref.
func (s *Server) SetRef(repo, ref, sha string) error {
	return s.with(repo, func(r *repository) error { return r.setRef(ref, sha) })
}

// Tag makes an annotated tag of a commit, signed if there is a signer.
func (s *Server) Tag(repo, name, sha string, signer *openpgp.Entity) error {
	text := fmt.Sprintf("object %s\ntype commit\ntag %s\ntagger %s\n\n%[2]s\n", sha, name, author)
	signature, err := sign(text, signer)
	if err != nil {
		return err
	}
	return s.with(repo, func(r *repository) error {
		_, err := r.store("tag", text+signature, "refs/tags/"+name)
		return err
	})
}

func (s *Server) create(repo string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repositories[canonicalName(repo)] != nil {
		return nil
	}
	dir, err := os.MkdirTemp("", "gitserver-")
	if err != nil {
		return err
	}
	r := &repository{dir: dir}
	s.repositories[canonicalName(repo)] = r
	_, err = r.git("", "init", "--bare", "--template=", "--object-format=sha1", "--initial-branch="+DefaultBranch)
	return err
}

func (r *repository) git(input string, args ...string) (string, error) {
	command := gitcmd.Command{Dir: r.dir, Stdin: strings.NewReader(input), Settings: []gitcmd.Setting{{Key: "core.fsync", Value: "none"}}}
	return command.Line(context.Background(), args...)
}

func (r *repository) setRef(ref, sha string) error {
	_, err := r.git("", "update-ref", ref, cmp.Or(sha, strings.Repeat("0", 40)))
	return err
}

// store writes an object, and points a ref at it.
func (r *repository) store(kind, text, ref string) (string, error) {
	sha, err := r.git(text, "hash-object", "-w", "-t", kind, "--stdin")
	if err != nil {
		return "", err
	}
	return sha, r.setRef(ref, sha)
}

func (r *repository) commit(change Change) (string, error) {
	tree, err := r.writeTree(change.leaves())
	if err != nil {
		return "", err
	}
	branch := "refs/heads/" + cmp.Or(change.Branch, DefaultBranch)
	parents := change.Merges
	if tip, err := r.git("", "rev-parse", "--verify", branch); err == nil && !change.Force {
		parents = append([]string{tip}, parents...)
	}
	headers := "tree " + tree + "\n"
	for _, parent := range parents {
		headers += "parent " + parent + "\n"
	}
	headers += "author " + author + "\ncommitter " + author + "\n"
	message := "\n" + cmp.Or(change.Message, "Update\n")
	signature, err := sign(headers+message, change.Signer)
	if err != nil {
		return "", err
	}
	if signature != "" {
		headers += "gpgsig " + strings.ReplaceAll(strings.TrimSpace(signature), "\n", "\n ") + "\n"
	}
	return r.store("commit", headers+message, branch)
}

type leaf struct {
	mode string
	// content is a submodule's commit.
	content []byte
}

func (c Change) leaves() map[string]leaf {
	const modeFile = "100644"
	leaves := map[string]leaf{}
	var modules []string
	for path, submodule := range c.Submodules {
		leaves[path] = leaf{gitcmd.ModeSubmodule, []byte(submodule.Commit)}
		modules = append(modules, fmt.Sprintf("[submodule %q]\n\tpath = %s\n\turl = %s\n", path, path, submodule.URL))
	}
	if len(modules) > 0 {
		slices.Sort(modules)
		leaves[".gitmodules"] = leaf{modeFile, []byte(strings.Join(modules, ""))}
	}
	for path, target := range c.Symlinks {
		leaves[path] = leaf{gitcmd.ModeLink, []byte(target)}
	}
	for path, content := range c.Files {
		leaves[path] = leaf{modeFile, content}
	}
	return leaves
}

var quotePath = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// writeTree takes the tree of a commit on a ref that it then drops, since git fast-import cannot sign.
func (r *repository) writeTree(leaves map[string]leaf) (string, error) {
	var script strings.Builder
	script.WriteString("commit refs/scratch\nmark :1\ncommitter " + author + "\ndata 0\n\n")
	for _, name := range slices.Sorted(maps.Keys(leaves)) {
		if name != path.Clean("/" + name)[1:] {
			return "", fmt.Errorf("the path %q is not clean and relative", name)
		}
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			if _, clash := leaves[parent]; clash {
				return "", fmt.Errorf("%q is both a file and a directory", parent)
			}
		}
		if leaf := leaves[name]; leaf.mode == gitcmd.ModeSubmodule {
			fmt.Fprintf(&script, "M %s %s \"%s\"\n", leaf.mode, leaf.content, quotePath.Replace(name))
		} else {
			fmt.Fprintf(&script, "M %s inline \"%s\"\ndata %d\n%s\n", leaf.mode, quotePath.Replace(name), len(leaf.content), leaf.content)
		}
	}
	script.WriteString("\nls :1 \"\"\nreset refs/scratch\n")
	entry, err := r.git(script.String(), "fast-import", "--quiet")
	return strings.TrimPrefix(entry, gitcmd.ModeDirectory+" tree "), err
}

// sign returns an empty signature without a signer.
func sign(text string, signer *openpgp.Entity) (string, error) {
	if signer == nil {
		return "", nil
	}
	var signature bytes.Buffer
	err := openpgp.ArmoredDetachSign(&signature, signer, strings.NewReader(text), nil)
	return signature.String() + "\n", err
}
