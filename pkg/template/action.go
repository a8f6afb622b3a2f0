package template

import (
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// actionKind is what the author means by a printing action.
type actionKind uint8

const (
	// printsScalar is a value: one scalar, or a part of one.
	printsScalar actionKind = iota
	// printsSource is made of constants, and so is the author's own text.
	printsSource
	// printsQuoted ends in quote or squote.
	printsQuoted
	// printsEscaped ends in escapes that the author wrote for a quoted scalar.
	printsEscaped
	// printsData ends in toYaml or toJson.
	printsData
	// printsYAML is a reference piped through indent or nindent.
	printsYAML
)

// action is what the text of a printing action tells about its result.
type action struct {
	kind actionKind
	// quote is the quotation mark of printsQuoted and printsEscaped.
	quote byte
	// indented and newline tell of indent and nindent.
	indented, newline bool
	// json tells toJson from toYaml.
	json bool
}

// stage is a call that a printed value passes through. `.x | indent 2` and
// `indent 2 .x` are the same stage.
type stage struct {
	name string
	// arguments leave out the value that passes through.
	arguments []parse.Node
	pipe      *parse.PipeNode
	index     int
}

// stagesOf lists the stages of a pipeline from the last to the first, and the
// operand that enters the first, if there is one.
func stagesOf(pipe *parse.PipeNode) ([]stage, parse.Node) {
	var stages []stage
	for i := len(pipe.Cmds) - 1; i >= 0; i-- {
		words := pipe.Cmds[i].Args
		function, isCall := words[0].(*parse.IdentifierNode)
		switch {
		case isCall && i > 0:
			stages = append(stages, stage{function.Ident, words[1:], pipe, i})
			continue
		case isCall && len(words) > 1:
			stages = append(stages, stage{function.Ident, words[1 : len(words)-1], pipe, i})
		case isCall || i > 0 || len(words) > 1:
			return stages, nil
		}
		input := words[len(words)-1]
		if inner, ok := input.(*parse.PipeNode); ok {
			earlier, origin := stagesOf(inner)
			return append(stages, earlier...), origin
		}
		return stages, input
	}
	return stages, nil
}

// classify reads a printing action, and adds the hooks that its kind needs.
func (in *instrumenter) classify(pipe *parse.PipeNode) action {
	stages, origin := stagesOf(pipe)
	if isConstant(origin) && !slices.ContainsFunc(stages, stage.computes) {
		return action{kind: printsSource}
	}
	var a action
	if i := slices.IndexFunc(stages, stage.indents); i >= 0 {
		a.indented, a.newline = true, stages[i].name == "nindent"
		words := stages[i].pipe.Cmds[stages[i].index].Args
		words[1] = in.through(hookWidth, words[1])
	}
	for len(stages) > 0 && (stages[0].indents() || stages[0].trimsSpace()) {
		stages = stages[1:]
	}
	if len(stages) == 0 && isReference(origin) || len(stages) > 0 && stages[0].name == "index" {
		if a.indented {
			a.kind = printsYAML
		}
		return a
	}
	if wrapping := a.readWrapping(stages); wrapping > 0 {
		in.keepInput(stages[wrapping-1])
	}
	return a
}

// readWrapping sets the kind by the last stages, and counts those which only
// wrap the value for YAML's sake.
func (a *action) readWrapping(stages []stage) int {
	if len(stages) == 0 {
		return 0
	}
	switch last := stages[0]; {
	case last.serializes():
		a.kind, a.json = printsData, last.name != "toYaml"
		return 1
	case last.is("quote"), last.is("printf", "%q"):
		a.kind, a.quote = printsQuoted, '"'
		return 1
	case last.is("squote"):
		a.kind, a.quote = printsQuoted, '\''
		return 1 + countEscapes(stages[1:], '\'')
	case last.is("trimAll", `"`) && len(stages) > 1 &&
		(stages[1].is("quote") || stages[1].serializes() && stages[1].name != "toYaml"):
		a.kind, a.quote = printsEscaped, '"'
		return 2
	}
	for _, quote := range []byte{'\'', '"'} {
		if escapes := countEscapes(stages, quote); escapes > 0 {
			a.kind, a.quote = printsEscaped, quote
			return escapes
		}
	}
	return 0
}

func countEscapes(stages []stage, quote byte) int {
	count := 0
	for count < len(stages) && stages[count].escapes(quote) {
		count++
	}
	return count
}

// keepInput makes the execution remember what enters a stage.
func (in *instrumenter) keepInput(s stage) {
	command := s.pipe.Cmds[s.index]
	if s.index > 0 {
		s.pipe.Cmds = slices.Insert(s.pipe.Cmds, s.index, in.hook(hookKeep, command.Pos))
		return
	}
	last := len(command.Args) - 1
	command.Args[last] = in.through(hookKeep, command.Args[last])
}

// constants returns the stage's arguments, or nil unless all are string constants.
func (s stage) constants() []string {
	texts := make([]string, len(s.arguments))
	for i, argument := range s.arguments {
		constant, ok := argument.(*parse.StringNode)
		if !ok {
			return nil
		}
		texts[i] = constant.Text
	}
	return texts
}

func (s stage) is(name string, arguments ...string) bool {
	return s.name == name && len(s.arguments) == len(arguments) && slices.Equal(s.constants(), arguments)
}

func (s stage) indents() bool {
	return (s.name == "indent" || s.name == "nindent") && len(s.arguments) == 1
}

func (s stage) trimsSpace() bool {
	if s.name == "trimAll" || s.name == "trimPrefix" || s.name == "trimSuffix" {
		cut := s.constants()
		return len(cut) == 1 && strings.TrimSpace(cut[0]) == ""
	}
	return s.is("trim")
}

func (s stage) serializes() bool {
	return slices.Contains([]string{
		"toYaml", "toJson", "toRawJson", "toPrettyJson", "mustToJson", "mustToRawJson", "mustToPrettyJson",
	}, s.name)
}

// escapes says whether the stage replaces text with its escape inside the given quotes.
func (s stage) escapes(quote byte) bool {
	if quote == '\'' {
		return s.is("replace", "'", "''")
	}
	pair := s.constants()
	if s.name != "replace" || len(pair) != 2 || pair[0] == pair[1] {
		return false
	}
	unescaped, err := strconv.Unquote(`"` + pair[1] + `"`)
	return err == nil && unescaped == pair[0]
}

// computes says whether the stage can turn a constant into more than the author's text.
func (s stage) computes() bool {
	return !slices.Contains([]string{"print", "printf", "indent", "nindent", "quote", "squote"}, s.name) ||
		slices.ContainsFunc(s.arguments, func(argument parse.Node) bool { return !isConstant(argument) })
}

func isConstant(node parse.Node) bool {
	switch node.(type) {
	case *parse.StringNode, *parse.NumberNode, *parse.BoolNode:
		return true
	}
	return false
}

func isReference(node parse.Node) bool {
	switch node.(type) {
	case *parse.FieldNode, *parse.VariableNode, *parse.ChainNode, *parse.DotNode:
		return true
	}
	return false
}
