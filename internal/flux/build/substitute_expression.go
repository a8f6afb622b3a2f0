package build

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"

	"inlay.dev/inlay/internal/paste"
)

// values gives a variable's value, or nothing.
type values func(name string) string

// asFlux gives the values as Flux loads them.
func (v values) asFlux(name string) string { return strings.ReplaceAll(v(name), "\n", "") }

// asOperand drops a final line break from a value of one line, so that ${v%suffix} finds its suffix as in Flux.
func (v values) asOperand(name string) string {
	if line := strings.TrimSuffix(v(name), "\n"); !strings.Contains(line, "\n") {
		return line
	}
	return v(name)
}

func hasExpression(text string) bool {
	return strings.Contains(text, "${") || strings.Contains(text, "$$")
}

// givesDefault reports whether an expression says what an unset variable becomes.
func givesDefault(node *parse.FuncNode) bool {
	return slices.Contains([]string{"=", ":=", ":-", ":?", ":+"}, node.Name)
}

func evaluate(node parse.Node, value values) string {
	var text strings.Builder
	for _, item := range flatten(node) {
		switch item := item.(type) {
		case *parse.TextNode:
			text.WriteString(item.Value)
		case *parse.FuncNode:
			arguments := make([]string, len(item.Args))
			for i, argument := range item.Args {
				arguments[i] = evaluate(argument, value)
			}
			text.WriteString(operate(item.Name, value(item.Param), arguments...))
		}
	}
	return text.String()
}

// flatten gives the texts and expressions of a node, in order.
func flatten(node parse.Node) (items []parse.Node) {
	for pending := []parse.Node{node}; len(pending) > 0; {
		if list, isList := pending[0].(*parse.ListNode); isList {
			pending = slices.Concat(list.Nodes, pending[1:])
		} else {
			items, pending = append(items, pending[0]), pending[1:]
		}
	}
	return items
}

// operate runs one of envsubst's functions. The library runs only whole texts, so it gets one whose operands are all variables.
func operate(operator, value string, arguments ...string) string {
	if operator == "" {
		return value
	}
	operands, names := map[string]string{"v": value}, make([]string, len(arguments))
	for i, argument := range arguments {
		operands[strconv.Itoa(i)], names[i] = argument, "${"+strconv.Itoa(i)+"}"
	}
	text := "${v" + operator + strings.Join(names, "") + "}"
	switch {
	case operator == "#" && len(arguments) == 0:
		text = "${#v}"
	case operator == ":":
		text = "${v:" + strings.Join(names, ":") + "}"
	case operator[0] == '/':
		text = "${v" + operator + names[0] + "/" + strings.Join(names[1:], "") + "}"
	}
	// The text has the form of one that parsed, and every variable is set.
	result, _ := envsubst.Eval(text, func(name string) (string, bool) { return operands[name], true })
	return result
}

// partsOf tells the author's text in a node from the values. within names the expression whose argument the node is.
func partsOf(node parse.Node, value values, within string) (parts []paste.Part) {
	for _, item := range flatten(node) {
		switch item := item.(type) {
		case *parse.TextNode:
			if within == "" {
				parts = append(parts, paste.Part{Text: item.Value})
			} else {
				parts = append(parts, paste.Part{Kind: paste.Default, Text: item.Value, Name: within})
			}
		case *parse.FuncNode:
			parts = append(parts, partsOfExpression(item, value)...)
		}
	}
	return parts
}

func partsOfExpression(node *parse.FuncNode, value values) []paste.Part {
	whole := paste.Part{Kind: paste.Value, Name: node.Param, Pasted: evaluate(node, value.asFlux)}
	switch {
	case givesDefault(node) && len(node.Args) > 0 && value.asFlux(node.Param) == "":
		return partsOf(&parse.ListNode{Nodes: node.Args}, value, node.Param)
	case node.Name == "" || givesDefault(node):
		whole.Text = value(node.Param)
	case node.Name == "#" && len(node.Args) == 0:
		whole.Text = whole.Pasted
	case node.Name[0] == '/' && len(node.Args) == 2 && value.asOperand(node.Param) == value.asFlux(node.Param):
		return partsOfReplacement(node, value)
	default:
		whole.Text = evaluate(node, value.asOperand)
	}
	return []paste.Part{whole}
}

// partsOfReplacement takes what replaces each match as the author's text: in ["${hosts//,/","}"] it makes the items.
func partsOfReplacement(node *parse.FuncNode, value values) (parts []paste.Part) {
	separator := rand.Text()
	replaced := operate(node.Name, value.asFlux(node.Param), evaluate(node.Args[0], value.asFlux), separator)
	replacement := partsOf(node.Args[1], value, node.Param)
	for i, piece := range strings.Split(replaced, separator) {
		if i > 0 {
			parts = append(parts, replacement...)
		}
		parts = append(parts, paste.Part{Kind: paste.Value, Name: node.Param, Text: piece, Pasted: piece})
	}
	return parts
}
