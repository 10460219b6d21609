package generate

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/dnsname"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// maxSources bounds Result.Sources, to which each row of a matrix could add.
const maxSources = 20

// gitSpec is also that of the oci generator.
type gitSpec struct {
	RepoURL         string        `json:"repoURL"`
	Revision        string        `json:"revision"`
	Directories     []pathPattern `json:"directories"`
	Files           []pathPattern `json:"files"`
	PathParamPrefix string        `json:"pathParamPrefix"`
}

type checkoutKey struct {
	kind          Kind
	url, revision string
}

// checkout is a revision as one reading sees it.
type checkout struct {
	request git.Request
	tree    git.Tree
	// verdicts says of projects why they do not accept its signature, or nil.
	verdicts map[string]error
	// lists are sorted bytewise, as selectPaths needs them.
	lists map[PathQuery][]string
	err   error
}

// PathQuery asks for the files or the directories whose paths start with a prefix.
type PathQuery struct {
	Prefix      string
	Directories bool
}

// pathLister is a tree in another process, from which it is worth fetching only the paths that may match.
type pathLister interface{ List(PathQuery) []string }

// All returns the files or the directories of a tree, whatever the prefix.
func (q PathQuery) All(tree git.Tree) []string {
	if q.Directories {
		return tree.Directories()
	}
	return tree.Files()
}

// candidates returns at least the paths that one of the matchers may select.
func (c *checkout) candidates(query PathQuery, matchers []matcher) []string {
	list := func() []string { return query.All(c.tree) }
	if lister, remote := c.tree.(pathLister); remote {
		query.Prefix = commonPrefix(matchers)
		list = func() []string { return lister.List(query) }
	}
	if _, listed := c.lists[query]; !listed {
		if c.lists[query] = list(); !slices.IsSorted(c.lists[query]) {
			c.lists[query] = slices.Sorted(slices.Values(c.lists[query]))
		}
	}
	return c.lists[query]
}

func commonPrefix(matchers []matcher) string {
	prefix := matchers[0].prefix
	for _, m := range matchers {
		for !strings.HasPrefix(m.prefix, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix
}

func (r *reading) gitRows(ctx context.Context, n *node, scope string) (rows []Row, err error) {
	var spec gitSpec
	switch err = n.decode(&spec); {
	case err != nil:
		return nil, err
	case spec.RepoURL == "":
		return nil, invalidGenerator("%s: repoURL is missing", n.kind)
	case len(spec.Directories) > 0:
		rows, err = r.directoryRows(ctx, n, &spec, scope+".directories")
	case len(spec.Files) > 0:
		rows, err = r.fileRows(ctx, n, &spec, scope+".files")
	default:
		err = invalidGenerator("%s: set either directories or files", n.kind)
	}
	if n.kind == KindGit {
		read := []*checkout{r.checkouts[checkoutKey{n.kind, spec.RepoURL, spec.Revision}]}
		for i := range rows {
			rows[i].checkouts = read
		}
		r.commits.mark(read[0], rows)
	}
	return rows, err
}

func (r *reading) checkOut(ctx context.Context, n *node, spec *gitSpec) (*checkout, error) {
	reader := r.generator.Git
	if n.kind == KindOCI {
		reader = r.generator.OCI
	}
	if reader == nil {
		return nil, notChecked(n.kind)
	}
	key := checkoutKey{n.kind, spec.RepoURL, spec.Revision}
	if known, ok := r.checkouts[key]; ok {
		return known, known.err
	}
	url := redact.URL(spec.RepoURL)
	request := git.Request{
		URL: spec.RepoURL, Revision: spec.Revision, Project: r.project(), Namespace: r.request.Set.Namespace,
		SkipSubmoduleFiles: !r.options.NewGlobbing, ListedAfter: r.request.ReadAfter,
	}
	tree, err := reader.Open(ctx, request)
	if err != nil {
		r.checkouts[key] = &checkout{err: sourceError(url, err)}
		return nil, r.checkouts[key].err
	}
	r.checkouts[key] = &checkout{request: request, tree: tree, verdicts: map[string]error{}, lists: map[PathQuery][]string{}}
	if len(r.result.Sources) < maxSources {
		r.result.Sources = append(r.result.Sources, appsetstatus.Source{Origin: n.path, URL: url, Revision: spec.Revision, Commit: tree.Commit()})
	}
	return r.checkouts[key], nil
}

// pathParams returns the parameters that describe a directory and, if it is not empty, a file in it.
func (r *reading) pathParams(prefix, directory, filename string) map[string]any {
	base := path.Base(directory)
	fields := map[string]any{"basename": base, "basenameNormalized": dnsname.Normalize(base)}
	if filename != "" {
		fields["filename"], fields["filenameNormalized"] = filename, dnsname.Normalize(filename)
	}
	segments := strings.Split(directory, "/")
	if r.dialect.GoTemplate {
		fields["path"], fields["segments"] = directory, segments
		params := map[string]any{"path": fields}
		if prefix != "" {
			return map[string]any{prefix: params}
		}
		return params
	}
	root := "path"
	if prefix != "" {
		root = prefix + ".path"
	}
	params := map[string]any{root: directory}
	for key, value := range fields {
		params[root+"."+key] = value
	}
	for i, segment := range segments {
		params[indexed(root, i)] = segment
	}
	return params
}
