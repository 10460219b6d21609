package render

import (
	"sync"
	"text/template"
	"text/template/parse"
)

const (
	rootName = "field"
	// printedName is the function that sees each value before it is printed. Templates cannot name it.
	printedName   = "_printed"
	printedSuffix = " | " + printedName + ` ""`
)

// goText is one string in the Go dialect.
type goText struct {
	trees  map[string]*parse.Tree
	option string
	// functions are those that it calls. Each executor copies them, which is slow for the whole library.
	functions template.FuncMap
	traits    *traits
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
	g := &goText{trees: trees, option: option, traits: t, functions: template.FuncMap{}, plain: plainParts(trees[rootName])}
	for _, tree := range trees {
		g.visit(tree.Root)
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

// visit notes the functions that a node calls, and pipes each value that it prints through [executor.printed].
func (g *goText) visit(n parse.Node) {
	var children []parse.Node
	switch n := n.(type) {
	case *parse.ListNode:
		if n != nil {
			children = n.Nodes
		}
	case *parse.PipeNode:
		if n != nil {
			for _, command := range n.Cmds {
				children = append(children, command.Args...)
			}
		}
	case *parse.ActionNode:
		g.visit(n.Pipe)
		if len(n.Pipe.Decl) == 0 {
			n.Pipe.Cmds = append(n.Pipe.Cmds, printedCommand(n.Pos, n.Pipe.String()))
		}
	case *parse.IfNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.WithNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.RangeNode:
		children = []parse.Node{n.Pipe, n.List, n.ElseList}
	case *parse.TemplateNode:
		g.visit(n.Pipe)
	case *parse.ChainNode:
		g.visit(n.Node)
	case *parse.IdentifierNode:
		if function := library()[n.Ident]; function != nil {
			g.functions[n.Ident] = function
		}
		g.traits.volatile = g.traits.volatile || volatileFunctions[n.Ident]
		g.traits.mutates = g.traits.mutates || mutatingFunctions[n.Ident]
	}
	for _, child := range children {
		g.visit(child)
	}
}

// printedCommand passes the text of its action as an argument, which messages spell as printedSuffix does.
func printedCommand(pos parse.Pos, action string) *parse.CommandNode {
	argument := &parse.StringNode{NodeType: parse.NodeString, Pos: pos, Quoted: `""`, Text: action}
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: []parse.Node{parse.NewIdentifier(printedName).SetPos(pos), argument}}
}

// executor binds a text's output to one run at a time.
type executor struct {
	template *template.Template
	run      *run
	output   []byte
}

func (g *goText) execute(r *run) (result string, err error) {
	e, _ := g.executors.Get().(*executor)
	if e == nil {
		e = &executor{}
		e.template = template.New(rootName).Option(g.option).Funcs(g.functions).Funcs(template.FuncMap{printedName: e.printed})
		for name, tree := range g.trees {
			if _, err := e.template.AddParseTree(name, tree); err != nil {
				return "", err
			}
		}
	}
	e.run, e.output = r, e.output[:0]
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

func (e *executor) Write(text []byte) (int, error) {
	if err := e.run.write(len(text)); err != nil {
		return 0, err
	}
	e.output = append(e.output, text...)
	return len(text), nil
}

// printed passes the value of an action on, and notes if it stands for a missing parameter.
func (e *executor) printed(action string, value any) any {
	e.run.notePrinted(action, value)
	return value
}
