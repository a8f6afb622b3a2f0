package webhook

import (
	"maps"
	"slices"
	"text/template/parse"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
)

// usesNamespace reports whether a template could read .remoteRef.namespace, by name or through a map that holds it.
func usesNamespace(settings *v1.WebhookProvider) bool {
	sources := slices.AppendSeq([]string{settings.URL, settings.Body, jsonPathOf(settings)}, maps.Values(settings.Headers))
	return slices.ContainsFunc(sources, func(source string) bool {
		tree := parse.New("")
		tree.Mode = parse.SkipFuncCheck
		// A template that does not parse reads nothing.
		_, err := tree.Parse(source, "", "", map[string]*parse.Tree{})
		return err == nil && reachesNamespace(tree.Root)
	})
}

func reachesNamespace(node parse.Node) bool {
	switch node := node.(type) {
	case *parse.DotNode:
		return true
	case *parse.FieldNode:
		return leadsToNamespace(node.Ident)
	case *parse.VariableNode:
		return node.Ident[0] == "$" && leadsToNamespace(node.Ident[1:])
	case *parse.ListNode:
		return node != nil && slices.ContainsFunc(node.Nodes, reachesNamespace)
	case *parse.PipeNode:
		return node != nil && slices.ContainsFunc(node.Cmds, func(command *parse.CommandNode) bool {
			return slices.ContainsFunc(command.Args, reachesNamespace)
		})
	case *parse.ActionNode:
		return reachesNamespace(node.Pipe)
	case *parse.TemplateNode:
		return reachesNamespace(node.Pipe)
	case *parse.ChainNode:
		return reachesNamespace(node.Node)
	case *parse.IfNode:
		return reachesNamespace(&node.BranchNode)
	case *parse.WithNode:
		return reachesNamespace(&node.BranchNode)
	case *parse.RangeNode:
		return reachesNamespace(&node.BranchNode)
	case *parse.BranchNode:
		return reachesNamespace(node.Pipe) || reachesNamespace(node.List) || reachesNamespace(node.ElseList)
	}
	return false
}

func leadsToNamespace(fields []string) bool {
	return len(fields) == 0 || fields[0] == refGroup && (len(fields) == 1 || fields[1] == "namespace")
}
