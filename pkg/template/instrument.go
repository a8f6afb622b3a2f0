package template

import (
	"encoding/binary"
	"fmt"
	"slices"
	gotemplate "text/template"
	"text/template/parse"
)

// The hooks that the instrumenter adds to pipelines. A template cannot name
// them, because its own names are checked first.
const (
	hookPrint    = "_print"
	hookRange    = "_range"
	hookArgument = "_argument"
	hookFail     = "_fail"
)

// site is a place in a template that the execution hears of whenever it is reached.
type site struct {
	offset int
	steps  float64
	// text is what the author wrote there, outside any action.
	text []byte
	// nesting changes by this much: up before a call of a template, down after it.
	nesting int
	// constant says that an action prints nothing but constants, which are the author's own text.
	constant bool
	// failure is what reaching the site fails with.
	failure error
	// mayNeedValue says that a failure there could be a placeholder's doing.
	mayNeedValue bool
}

// instrumenter rewrites parse trees so that an execution sees every step. It
// puts a text node before each node, whose text is the number of a site, and
// ends each printing action with a hook.
type instrumenter struct {
	run       *execution
	trees     map[string]*parse.Tree
	functions gotemplate.FuncMap
	variables int
	// refusal is why the template cannot run, and refusedAt where.
	refusal   string
	refusedAt int
}

// refuse keeps the first failure in the text, since trees are visited in no order.
func (in *instrumenter) refuse(node parse.Node, message string) {
	if offset := int(node.Position()); in.refusal == "" || offset < in.refusedAt {
		in.refusal, in.refusedAt = message, offset
	}
}

func (in *instrumenter) mark(s site) parse.Node {
	number := binary.BigEndian.AppendUint32(nil, uint32(len(in.run.sites))) //nolint:gosec // The budget bounds it.
	in.run.sites = append(in.run.sites, s)
	return &parse.TextNode{NodeType: parse.NodeText, Pos: parse.Pos(s.offset), Text: number}
}

func (in *instrumenter) list(list *parse.ListNode, depth int) {
	if list == nil {
		return
	}
	if depth > maxDepth {
		in.refuse(list, string(errDepthLimit))
		return
	}
	nodes := make([]parse.Node, 0, 2*len(list.Nodes)+1)
	if len(list.Nodes) == 0 {
		// An empty loop takes steps too.
		nodes = append(nodes, in.mark(site{offset: int(list.Pos), steps: 2}))
	}
	for _, node := range list.Nodes {
		nodes = in.appendNode(nodes, node, depth)
	}
	list.Nodes = nodes
}

func (in *instrumenter) appendNode(nodes []parse.Node, node parse.Node, depth int) []parse.Node {
	s := site{offset: int(node.Position()), steps: 2, mayNeedValue: in.run.replacer.visit(node)}
	switch node := node.(type) {
	case *parse.TextNode:
		s.text = node.Text
		return append(nodes, in.mark(s))
	case *parse.ActionNode:
		s.steps += in.pipe(node.Pipe, depth)
		if len(node.Pipe.Decl) == 0 {
			s.steps += 4
			s.constant = in.run.traced && in.refusal == "" && printsConstants(node.Pipe)
			node.Pipe.Cmds = append(node.Pipe.Cmds, in.hook(hookPrint, node.Pos))
		}
	case *parse.IfNode:
		s.steps += in.branch(&node.BranchNode, depth)
	case *parse.WithNode:
		s.steps += in.branch(&node.BranchNode, depth)
	case *parse.RangeNode:
		s.steps += 6 + in.branch(&node.BranchNode, depth)
		node.Pipe.Cmds = append(node.Pipe.Cmds, in.hook(hookRange, node.Pos))
	case *parse.TemplateNode:
		s.steps += nameSteps(node.Name) + in.pipe(node.Pipe, depth)
		s.nesting = depth + 1
		if in.trees[node.Name] == nil {
			s.failure = safeError(fmt.Sprintf("template %q not defined", node.Name))
		}
		return append(nodes, in.mark(s), node, in.mark(site{offset: s.offset, nesting: -s.nesting}))
	default:
		// break and continue unwind the stack.
		s.steps += 10
	}
	return append(nodes, in.mark(s), node)
}

func (in *instrumenter) branch(branch *parse.BranchNode, depth int) float64 {
	steps := in.pipe(branch.Pipe, depth)
	in.list(branch.List, depth+1)
	in.list(branch.ElseList, depth+1)
	return steps
}

// pipe checks and instruments a pipeline, and returns the steps of one evaluation.
func (in *instrumenter) pipe(pipe *parse.PipeNode, depth int) float64 {
	if pipe == nil {
		return 0
	}
	if depth > maxDepth {
		in.refuse(pipe, string(errDepthLimit))
		return 0
	}
	var steps float64
	for _, variable := range pipe.Decl {
		in.variables++
		steps += in.operand(variable, depth)
	}
	commands := make([]*parse.CommandNode, 0, len(pipe.Cmds)+1)
	for i, command := range pipe.Cmds {
		for _, operand := range command.Args {
			steps += in.operand(operand, depth)
		}
		if isReference(command.Args[0]) && (i > 0 || len(command.Args) > 1) {
			steps += maxMethodArgument / bytesPerStep
			in.guardMethod(command)
			if i > 0 {
				commands = append(commands, in.hook(hookArgument, command.Pos))
			}
		}
		in.showConstantFailure(command, pipe.Cmds[:i])
		commands = append(commands, command)
	}
	pipe.Cmds = commands
	return steps
}

func (in *instrumenter) operand(node parse.Node, depth int) float64 {
	switch node := node.(type) {
	case *parse.IdentifierNode:
		in.bind(node)
		return 2
	case *parse.StringNode:
		if in.run.tracer != nil && node.Quoted != placeholderConstant {
			node.Text = in.run.tracer.remember(node.Text, authorText(node.Text))
		}
	case *parse.PipeNode:
		return in.pipe(node, depth+1)
	case *parse.ChainNode:
		return in.operand(node.Node, depth) + nameSteps(node.Field...)
	case *parse.FieldNode:
		return nameSteps(node.Ident...)
	case *parse.VariableNode:
		// Variables are searched one by one.
		return nameSteps(node.Ident...) * (1 + float64(in.variables)/64)
	}
	return 1
}

func nameSteps(names ...string) float64 {
	var steps float64
	for _, name := range names {
		steps += 2 + float64(len(name))/256
	}
	return steps
}

// bind gives the template only the functions that it names, which is much
// quicker than giving it all.
func (in *instrumenter) bind(identifier *parse.IdentifierNode) {
	name := identifier.Ident
	if f, exists := functions()[name]; exists {
		if in.functions[name] == nil {
			in.functions[name] = in.run.tracer.wrap(name, f.metered(&in.run.meter))
		}
	} else if !slices.Contains([]string{"and", "or", "not", "len", "call"}, name) {
		in.refuse(identifier, fmt.Sprintf("function %q not defined", name))
	}
}

// guardMethod bounds the arguments of a method such as now.Format, whose call
// cannot be metered as a function's is.
func (in *instrumenter) guardMethod(command *parse.CommandNode) {
	for i, argument := range command.Args[1:] {
		if _, isNumber := argument.(*parse.NumberNode); !isNumber {
			command.Args[i+1] = in.through(hookArgument, argument)
		}
	}
}

// showConstantFailure lets `fail "text"` show its message, which is the author's own.
func (in *instrumenter) showConstantFailure(command *parse.CommandNode, before []*parse.CommandNode) {
	identifier, ok := command.Args[0].(*parse.IdentifierNode)
	if !ok || identifier.Ident != "fail" {
		return
	}
	message := command.Args[1:]
	if len(before) > 0 {
		message = before[len(before)-1].Args
	}
	if len(message) == 1 && message[0].Type() == parse.NodeString {
		command.Args[0] = in.hook(hookFail, identifier.Pos).Args[0]
	}
}

func (in *instrumenter) hook(name string, pos parse.Pos, arguments ...parse.Node) *parse.CommandNode {
	if in.functions[name] == nil {
		in.functions[name] = in.run.hook(name)
	}
	words := append([]parse.Node{parse.NewIdentifier(name).SetPos(pos)}, arguments...)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pos, Args: words}
}

// through returns `(hook argument)`.
func (in *instrumenter) through(hook string, argument parse.Node) parse.Node {
	pos := argument.Position()
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: pos, Cmds: []*parse.CommandNode{in.hook(hook, pos, argument)}}
}
