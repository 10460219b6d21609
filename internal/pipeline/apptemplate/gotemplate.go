package apptemplate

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
	source   string
	template *template.Template
	traits   *traits

	// mutex is held for each execution, and guards the rest.
	mutex  sync.Mutex
	run    *run
	output []byte
}

func compileGo(source, option string, t *traits) (func(*run) (string, error), error) {
	trees, err := parse.Parse(rootName, source, "", "", functionNames())
	if err != nil {
		return nil, explainSyntax(err, source)
	}
	g := &goText{source: source, traits: t}
	g.template = template.New(rootName).Option(option).Funcs(template.FuncMap{printedName: g.printed})
	for name, tree := range trees {
		g.visit(tree.Root)
		if _, err := g.template.AddParseTree(name, tree); err != nil {
			return nil, err
		}
	}
	return g.execute, nil
}

// visit binds the functions that a node calls, and pipes each value that it prints through [goText.printed].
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
			g.template.Funcs(template.FuncMap{n.Ident: function}) // Copying the whole library for each text would be slow.
		}
		g.traits.volatile = g.traits.volatile || volatileFunctions.Has(n.Ident)
		g.traits.mutates = g.traits.mutates || mutatingFunctions.Has(n.Ident)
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

func (g *goText) execute(r *run) (result string, err error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.run, g.output = r, g.output[:0]
	defer func() {
		if cause := recover(); cause != nil {
			err = panicError(cause)
		}
	}()
	if err := g.template.Execute(g, r.params); err != nil {
		return "", explain(err, g.source, r.params)
	}
	return string(g.output), nil
}

func (g *goText) Write(text []byte) (int, error) {
	if err := g.run.write(len(text)); err != nil {
		return 0, err
	}
	g.output = append(g.output, text...)
	return len(text), nil
}

// printed passes the value of an action on, and notes if it stands for a missing parameter.
func (g *goText) printed(action string, value any) any {
	g.run.notePrinted(action, value)
	return value
}
