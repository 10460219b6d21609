package render

import (
	"reflect"
	"slices"
	"sync"
	"text/template"
	"text/template/parse"
)

const (
	rootName = "field"
	// maxNesting bounds blocks within blocks. Each "else if" is one more.
	maxNesting     = 500
	measuredSuffix = " | " + measuredName + ` ""`
)

// text/template cannot be interrupted, but it stops when its writer fails. So these marks are planted in the parse tree
// as text, and the writer, which knows them by their address, keeps the accounts.
var (
	markStep  = []byte{0}
	markEnter = []byte{1}
	markLeave = []byte{2}
)

// goText is one string in the Go dialect.
type goText struct {
	trees  map[string]*parse.Tree
	option string
	calls  map[string]bool
	traits *traits
	// plain is set if the text has nothing but literals and references such as {{.path.basename}}.
	plain     []plainPart
	executors sync.Pool
}

type plainPart struct {
	literal string
	keys    []string
}

func compileGo(source, option string, t *traits) (func(*run) (string, error), error) {
	trees, err := parse.Parse(rootName, source, "", "", functionNames())
	if err != nil {
		return nil, explainSyntax(err, source)
	}
	g := &goText{trees: trees, option: option, traits: t, calls: map[string]bool{measuredName: true}, plain: plainParts(trees[rootName])}
	for _, tree := range trees {
		if err := g.instrument(tree.Root, 0); err != nil {
			return nil, err
		}
		tree.Root.Nodes = slices.Concat([]parse.Node{mark(markEnter)}, tree.Root.Nodes, []parse.Node{mark(markLeave)})
	}
	return func(r *run) (string, error) {
		if parts, ok := g.plainStrings(make([]string, 0, 8), r.params); ok {
			return r.join(parts)
		}
		result, err := g.execute(r)
		if err != nil {
			return "", explain(err, source, r.params)
		}
		return result, nil
	}, nil
}

func plainParts(tree *parse.Tree) []plainPart {
	var parts []plainPart
	for _, n := range tree.Root.Nodes {
		switch n := n.(type) {
		case *parse.TextNode:
			parts = append(parts, plainPart{literal: string(n.Text)})
		case *parse.ActionNode:
			field := soleField(n.Pipe.Cmds[0])
			if field == nil || len(n.Pipe.Cmds) > 1 || len(n.Pipe.Decl) > 0 {
				return nil
			}
			parts = append(parts, plainPart{keys: field.Ident})
		default:
			return nil
		}
	}
	return parts
}

func soleField(command *parse.CommandNode) *parse.FieldNode {
	if field, ok := command.Args[0].(*parse.FieldNode); ok && len(command.Args) == 1 {
		return field
	}
	return nil
}

// plainStrings is the fast path. It gives up on anything but a string that is there.
func (g *goText) plainStrings(parts []string, params map[string]any) ([]string, bool) {
	for _, part := range g.plain {
		if part.keys == nil {
			parts = append(parts, part.literal)
			continue
		}
		value, _ := lookup(params, part.keys)
		found, ok := value.(string)
		if !ok {
			return nil, false
		}
		parts = append(parts, found)
	}
	return parts, g.plain != nil
}

func mark(text []byte) parse.Node { return &parse.TextNode{NodeType: parse.NodeText, Text: text} }

// instrument plants the marks and the size checks in a block, and notes the functions that it calls.
func (g *goText) instrument(block *parse.ListNode, depth int) error {
	if block == nil {
		return nil
	}
	if depth > maxNesting {
		return tooDeep("blocks are", maxNesting)
	}
	for _, n := range block.Nodes {
		var branch *parse.BranchNode
		switch n := n.(type) {
		case *parse.ActionNode:
			g.instrumentPipe(n.Pipe)
			if len(n.Pipe.Decl) == 0 {
				n.Pipe.Cmds = append(n.Pipe.Cmds, measuredCommand(n.Pos, n.Pipe.String()))
			}
		case *parse.TemplateNode:
			g.instrumentPipe(n.Pipe)
		case *parse.IfNode:
			branch = &n.BranchNode
		case *parse.WithNode:
			branch = &n.BranchNode
		case *parse.RangeNode:
			branch = &n.BranchNode
			n.List.Nodes = slices.Insert(n.List.Nodes, 0, mark(markStep))
		}
		if branch == nil {
			continue
		}
		g.instrumentPipe(branch.Pipe)
		for _, inner := range []*parse.ListNode{branch.List, branch.ElseList} {
			if err := g.instrument(inner, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *goText) instrumentPipe(pipe *parse.PipeNode) {
	if pipe == nil {
		return
	}
	for _, command := range pipe.Cmds {
		for _, argument := range command.Args {
			g.instrumentArgument(argument)
		}
	}
}

func (g *goText) instrumentArgument(argument parse.Node) {
	switch n := argument.(type) {
	case *parse.IdentifierNode:
		g.calls[n.Ident] = true
		g.traits.note(n.Ident)
	case *parse.ChainNode:
		g.instrumentArgument(n.Node)
	case *parse.PipeNode:
		g.instrumentPipe(n)
	}
}

// measuredCommand passes the text of its action as an argument, which messages spell as measuredSuffix does.
func measuredCommand(pos parse.Pos, action string) *parse.CommandNode {
	argument := &parse.StringNode{NodeType: parse.NodeString, Pos: pos, Quoted: `""`, Text: action}
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: []parse.Node{parse.NewIdentifier(measuredName).SetPos(pos), argument}}
}

// executor binds a text's functions and its output to one run at a time.
type executor struct {
	template *template.Template
	run      *run
	output   []byte
	depth    int
}

func (g *goText) execute(r *run) (result string, err error) {
	e, _ := g.executors.Get().(*executor)
	if e == nil {
		if e, err = g.newExecutor(); err != nil {
			return "", err
		}
	}
	e.run, e.output, e.depth = r, e.output[:0], 0
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError(cause)
		}
		e.run = nil
		g.executors.Put(e)
	}()
	if err := e.template.Execute(e, r.params); err != nil {
		return "", err
	}
	return string(e.output), nil
}

func (g *goText) newExecutor() (*executor, error) {
	e := &executor{}
	bound := template.FuncMap{}
	for name := range g.calls {
		if function := e.bind(name); function != nil {
			bound[name] = function
		}
	}
	e.template = template.New(rootName).Option(g.option).Funcs(bound)
	for name, tree := range g.trees {
		if _, err := e.template.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	return e, nil
}

func (e *executor) Write(text []byte) (int, error) {
	var err error
	switch {
	case len(text) == 0:
	case &text[0] == &markStep[0]:
		err = e.run.step()
	case &text[0] == &markEnter[0]:
		if e.depth++; e.depth > maxDepth {
			return 0, tooDeep("template calls are", maxDepth)
		}
		err = e.run.step()
	case &text[0] == &markLeave[0]:
		e.depth--
	default:
		if err = e.run.write(len(text)); err == nil {
			e.output = append(e.output, text...)
		}
	}
	return len(text), err
}

// measured passes the value of an action on if it is small enough to print.
func (e *executor) measured(action string, value reflect.Value) (reflect.Value, error) {
	if err := e.run.measure("a value", value); err != nil {
		return value, err
	}
	e.run.notePrinted(action, value)
	if !value.IsValid() { // An empty interface prints as a missing value does.
		return reflect.Zero(reflect.TypeFor[any]()), nil
	}
	return value, nil
}
