package template

import (
	"maps"
	"slices"
	"text/template/parse"
)

// Keys finds .key, $.key and index . "key". A template that does not parse has none, and rendering reports it.
func Keys(text string, options Options) []string {
	parser, trees := parse.New(""), map[string]*parse.Tree{}
	parser.Mode = parse.SkipFuncCheck
	if _, err := parser.Parse(text, options.LeftDelimiter, options.RightDelimiter, trees); err != nil {
		return nil
	}
	var found referenceFinder
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		found.walk(trees[name].Root, true)
	}
	return found
}

type referenceFinder []string

// walk visits a node. atRoot says that the dot is still the map of all values.
func (f *referenceFinder) walk(node parse.Node, atRoot bool) {
	switch node := node.(type) {
	case *parse.ListNode:
		for i := 0; node != nil && i < len(node.Nodes); i++ {
			f.walk(node.Nodes[i], atRoot)
		}
	case *parse.PipeNode:
		for i := 0; node != nil && i < len(node.Cmds); i++ {
			f.command(node.Cmds[i].Args, atRoot)
		}
	case *parse.ActionNode:
		f.walk(node.Pipe, atRoot)
	case *parse.TemplateNode:
		f.walk(node.Pipe, atRoot)
	case *parse.ChainNode:
		f.walk(node.Node, atRoot)
	case *parse.IfNode:
		f.branch(node.BranchNode, atRoot, atRoot)
	case *parse.WithNode:
		f.branch(node.BranchNode, atRoot, false)
	case *parse.RangeNode:
		f.branch(node.BranchNode, atRoot, false)
	case *parse.FieldNode:
		if atRoot {
			*f = append(*f, node.Ident[0])
		}
	case *parse.VariableNode:
		if node.Ident[0] == "$" && len(node.Ident) > 1 {
			*f = append(*f, node.Ident[1])
		}
	}
}

func (f *referenceFinder) branch(node parse.BranchNode, atRoot, bodyAtRoot bool) {
	f.walk(node.Pipe, atRoot)
	f.walk(node.List, bodyAtRoot)
	f.walk(node.ElseList, atRoot)
}

func (f *referenceFinder) command(words []parse.Node, atRoot bool) {
	if len(words) >= 3 && (words[0].String() == "index" || words[0].String() == "get") {
		if key, isText := words[2].(*parse.StringNode); isText && (words[1].String() == "$" || atRoot && words[1].String() == ".") {
			*f = append(*f, key.Text)
		}
	}
	for _, word := range words {
		f.walk(word, atRoot)
	}
}

func isReference(node parse.Node) bool {
	switch node.(type) {
	case *parse.FieldNode, *parse.VariableNode, *parse.ChainNode, *parse.DotNode:
		return true
	}
	return false
}

// printsConstants reports whether a pipeline does no more than lay out constants.
func printsConstants(pipe *parse.PipeNode) bool {
	functions, refers := scan(pipe)
	return !refers && !slices.ContainsFunc(functions, func(name string) bool {
		return !slices.Contains([]string{"print", "printf", "indent", "nindent", "quote", "squote"}, name)
	})
}
