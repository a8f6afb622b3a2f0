package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"text/template/parse"

	v1 "inlay.dev/inlay/api/externalsecrets/v1"
	"inlay.dev/inlay/pkg/template"
)

// source is one template of an ExternalSecret.
type source struct {
	path, text string
	// isDocument says that the output is read as a YAML map, and isSecret that the text comes from a Secret.
	isDocument, isSecret bool
	replace              func(text string)
}

func (j *job) templateOptions() template.Options {
	delimiters := j.options.Delimiters
	if own := j.es.Spec.Target.Template; own != nil && own.Delimiters != nil {
		delimiters = *own.Delimiters
	}
	return template.Options{LeftDelimiter: cmp.Or(delimiters.Left, "{{"), RightDelimiter: cmp.Or(delimiters.Right, "}}")}
}

func (j *job) sources() (all []source) {
	spec := j.es.Spec.Target.Template
	if spec == nil {
		return nil
	}
	addMap := func(path string, texts map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(texts)) {
			all = append(all, source{path: fmt.Sprintf("spec.target.template.%s[%q]", path, key), text: texts[key], replace: func(text string) { texts[key] = text }})
		}
	}
	addMap("metadata.labels", spec.Metadata.Labels)
	addMap("metadata.annotations", spec.Metadata.Annotations)
	addMap("data", spec.Data)
	for i, from := range spec.TemplateFrom {
		path := fmt.Sprintf("spec.target.template.templateFrom[%d]", i)
		if from.Literal != nil {
			all = append(all, source{path: path, text: *from.Literal, isDocument: true, replace: func(text string) { *from.Literal = text }})
		}
		all = slices.Concat(all, j.itemSources(path, v1.ConfigMapKind, from.ConfigMap), j.itemSources(path, v1.SecretKind, from.Secret))
	}
	return all
}

func (j *job) itemSources(path, kind string, ref *v1.TemplateRef) (all []source) {
	if ref == nil {
		return nil
	}
	texts := j.templates[v1.ObjectReference{Kind: kind, Namespace: j.es.Namespace, Name: ref.Name}]
	for _, item := range ref.Items {
		if text, found := texts[item.Key]; found {
			all = append(all, source{
				path: fmt.Sprintf("%s, key %q", path, item.Key), text: string(text), replace: func(text string) { texts[item.Key] = []byte(text) },
				isDocument: item.TemplateAs == v1.TemplateKeysAndValues, isSecret: kind == v1.SecretKind,
			})
		}
	}
	return all
}

// templateKeys lists the keys that the templates name.
func (j *job) templateKeys() (keys []string) {
	for _, source := range j.sources() {
		keys = append(keys, keysIn(source.text, j.templateOptions())...)
	}
	return keys
}

// keysIn finds .key, $.key and index . "key". A template that does not parse has none, and rendering reports it.
func keysIn(text string, options template.Options) []string {
	parser, trees := parse.New(""), map[string]*parse.Tree{}
	parser.Mode = parse.SkipFuncCheck
	if _, err := parser.Parse(text, options.LeftDelimiter, options.RightDelimiter, trees); err != nil {
		return nil
	}
	var found keyFinder
	for _, tree := range trees {
		found.walk(tree.Root, true)
	}
	return found
}

type keyFinder []string

// walk visits a node. atRoot says that the dot is still the map of all values.
func (f *keyFinder) walk(node parse.Node, atRoot bool) {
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

func (f *keyFinder) branch(node parse.BranchNode, atRoot, bodyAtRoot bool) {
	f.walk(node.Pipe, atRoot)
	f.walk(node.List, bodyAtRoot)
	f.walk(node.ElseList, atRoot)
}

func (f *keyFinder) command(words []parse.Node, atRoot bool) {
	if len(words) >= 3 && (words[0].String() == "index" || words[0].String() == "get") {
		if key, isText := words[2].(*parse.StringNode); isText && (words[1].String() == "$" || atRoot && words[1].String() == ".") {
			*f = append(*f, key.Text)
		}
	}
	for _, word := range words {
		f.walk(word, atRoot)
	}
}
