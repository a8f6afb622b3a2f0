package template

import (
	"maps"
	"regexp"
	"slices"
	"text/template/parse"
)

// References are the values that a template uses.
type References struct {
	// Keys are those named as .key, $.key or index . "key".
	Keys []string
	// All means that it may use any other too, as range and toJson do when they are given the map of all values.
	All bool
}

// Add joins another template's references to these.
func (r *References) Add(other References) {
	r.Keys, r.All = append(r.Keys, other.Keys...), r.All || other.All
}

// FindReferences gives none for a template that does not parse, and rendering reports it.
func FindReferences(text string, options Options) References {
	trees := treesOf(text, options)
	var found References
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		found.walk(trees[name].Root, true)
	}
	return found
}

// keyLine is the start of a line that sets a key of a Secret.
var keyLine = regexp.MustCompile(`\n["']?([-._a-zA-Z0-9]+)["']?: `)

// FixedKeys lists keys that a template for a YAML map gives whatever its values are. It may give more.
func FixedKeys(text string, options Options) (keys []string) {
	tree := treesOf("\n"+text, options)[""]
	for i := 0; tree != nil && i < len(tree.Root.Nodes); i++ {
		if node, isText := tree.Root.Nodes[i].(*parse.TextNode); isText {
			for _, match := range keyLine.FindAllSubmatch(node.Text, -1) {
				keys = append(keys, string(match[1]))
			}
		}
	}
	return keys
}

func treesOf(text string, options Options) map[string]*parse.Tree {
	parser, trees := parse.New(""), map[string]*parse.Tree{}
	parser.Mode = parse.SkipFuncCheck
	if _, err := parser.Parse(text, options.LeftDelimiter, options.RightDelimiter, trees); err != nil {
		return nil
	}
	return trees
}

// walk visits a node. atRoot says that the dot is still the map of all values.
func (r *References) walk(node parse.Node, atRoot bool) {
	switch node := node.(type) {
	case *parse.ListNode:
		for i := 0; node != nil && i < len(node.Nodes); i++ {
			r.walk(node.Nodes[i], atRoot)
		}
	case *parse.PipeNode:
		for i := 0; node != nil && i < len(node.Cmds); i++ {
			r.command(node.Cmds[i].Args, atRoot)
		}
	case *parse.ActionNode:
		r.walk(node.Pipe, atRoot)
	case *parse.TemplateNode:
		r.walk(node.Pipe, atRoot)
	case *parse.ChainNode:
		r.walk(node.Node, atRoot)
	case *parse.IfNode:
		r.branch(node.BranchNode, atRoot, atRoot)
	case *parse.WithNode:
		r.branch(node.BranchNode, atRoot, false)
	case *parse.RangeNode:
		r.branch(node.BranchNode, atRoot, false)
	case *parse.FieldNode:
		if atRoot {
			r.Keys = append(r.Keys, node.Ident[0])
		}
	case *parse.DotNode:
		r.All = r.All || atRoot
	case *parse.VariableNode:
		if node.Ident[0] == "$" && len(node.Ident) > 1 {
			r.Keys = append(r.Keys, node.Ident[1])
		}
		r.All = r.All || node.String() == "$"
	}
}

func (r *References) branch(node parse.BranchNode, atRoot, bodyAtRoot bool) {
	r.walk(node.Pipe, atRoot)
	r.walk(node.List, bodyAtRoot)
	r.walk(node.ElseList, atRoot)
}

func (r *References) command(words []parse.Node, atRoot bool) {
	if len(words) >= 3 && (words[0].String() == "index" || words[0].String() == "get") {
		if key, isText := words[2].(*parse.StringNode); isText && (words[1].String() == "$" || atRoot && words[1].String() == ".") {
			r.Keys, words = append(r.Keys, key.Text), words[3:]
		}
	}
	for _, word := range words {
		r.walk(word, atRoot)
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
