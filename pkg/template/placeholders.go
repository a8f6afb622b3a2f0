package template

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"
)

// placeholderConstant is the source of a constant that stands for a value. No string in a template is spelled so.
const placeholderConstant = "placeholder"

// maxReplaced bounds how often one template is run again.
const maxReplaced = 200

var (
	// templateMistake matches the failures that no value could cause.
	templateMistake = regexp.MustCompile(`not defined|wrong number of args|^expected (?:bool|string|integer|float)`)
	// decoding matches the functions that answer a placeholder with nothing, or with a complaint as their result.
	decoding = regexp.MustCompile(`^(?:b64dec|b32dec|fromJson|fromYaml)$`)
	// varying matches those whose result differs from run to run.
	varying = regexp.MustCompile(`^(?:now|ago|rand[A-Z]\w+|shuffle|uuidv4|bcrypt|htpasswd|encryptAES|gen[A-Z]\w+|\w+To(?:Pkcs|PKCS)12\w*)$`)
)

// Placeholders lets a template run on texts that only stand for values. An action that needs the real one, such as
// a certificate to parse, gives a placeholder in place of its result.
type Placeholders struct {
	// Keys names the values that are placeholders.
	Keys map[string]bool
	// ForVarying, if set, gives the placeholder for the result of a function that is random, salted or dated.
	ForVarying func(function string) string
	// Replaced is told of each template in which an action was replaced, and whether that was for such a function.
	Replaced func(source string, varying bool)
}

// replacer decides which pipelines of one template give way to a constant.
type replacer struct {
	*Placeholders
	values map[string]string
	// standIn is the first placeholder that the template names. It is empty if there is none.
	standIn string
	// failed has the offsets of the actions that an earlier run has failed at.
	failed                 map[int]bool
	forValue, forVariation bool
	// variations has the placeholders for random, salted or dated results.
	variations []string
}

// newReplacer gives nil where nothing may be replaced. A mistyped key must still be an error.
func (r *Renderer) newReplacer(source string) *replacer {
	if r.options.Placeholders == nil {
		return nil
	}
	p := &replacer{Placeholders: r.options.Placeholders, values: r.values, failed: map[int]bool{}}
	for _, key := range FindReferences(source, r.options).Keys {
		if value, known := r.values[key]; !known {
			return nil
		} else if p.Keys[key] {
			p.standIn = cmp.Or(p.standIn, value)
		}
	}
	return p
}

// executeWithPlaceholders runs the template again for as long as it fails at an action that a real value might let pass.
func (r *Renderer) executeWithPlaceholders(run *execution) error {
	p := r.newReplacer(run.source)
	for {
		*run = execution{source: run.source, structured: run.structured, traced: run.traced, replacer: p}
		err := r.execute(run)
		if p == nil {
			return err
		}
		if failure, _ := errors.AsType[*Error](err); failure != nil && run.site.mayNeedValue && p.result() != "" && len(p.failed) < maxReplaced && !templateMistake.MatchString(failure.Message) && r.options.Budget.Err() == nil {
			r.options.Budget.Refund(run.meter.spent)
			p.failed[run.site.offset] = true
			continue
		}
		if p.forVariation {
			p.Replaced(run.source, true)
		}
		if p.forValue && p.standIn != "" {
			p.Replaced(run.source, false)
		}
		return err
	}
}

// result is what an action that has failed gives. It may have picked from a replaced one, such as a new certificate's key.
func (p *replacer) result() string {
	if p.standIn == "" && p.forVariation {
		return p.ForVarying("random")
	}
	return p.standIn
}

// isUnknown reports whether a result may have been made from a placeholder.
func (p *replacer) isUnknown(text string) bool {
	if p == nil {
		return false
	}
	text = strings.ToLower(text)
	isIn := func(placeholder string) bool { return strings.Contains(text, strings.ToLower(placeholder)) }
	known := false
	for key, value := range p.values {
		if known = known || !p.Keys[key]; p.Keys[key] && isIn(value) {
			return true
		}
	}
	return !known || slices.ContainsFunc(p.variations, isIn)
}

// visit replaces the pipeline of an action if that is due, and otherwise reports whether its failure would be a reason to.
func (p *replacer) visit(node parse.Node) (mayNeedValue bool) {
	pipe := pipeOf(node)
	if p == nil || pipe == nil {
		return false
	}
	var found References
	found.walk(pipe, true)
	keys := found.Keys
	functions, refers := scan(pipe)
	// A field that is no key belongs to a variable or to the dot of a block, which may hold a placeholder.
	mayBePlaceholder := func(key string) bool { _, known := p.values[key]; return p.Keys[key] || !known }

	switch call := slices.IndexFunc(functions, varying.MatchString); {
	case call >= 0 && p.ForVarying != nil:
		p.forVariation, p.variations = true, append(p.variations, p.ForVarying(functions[call]))
		replacePipe(node, p.ForVarying(functions[call])+p.digest(keys))
	case p.failed[int(node.Position())], slices.ContainsFunc(functions, decoding.MatchString) && slices.ContainsFunc(keys, func(key string) bool { return p.Keys[key] }):
		p.forValue = true
		replacePipe(node, p.result())
	default:
		return (refers || slices.Contains(functions, "fail")) && (len(keys) == 0 || slices.ContainsFunc(keys, mayBePlaceholder))
	}
	return false
}

// digest makes a placeholder change with the values that its action reads.
func (p *replacer) digest(keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, key := range keys {
		fmt.Fprintf(hash, "%q", p.values[key])
	}
	return fmt.Sprintf("_%.4x", hash.Sum(nil))
}

// pipeOf gives nil for a node that evaluates nothing.
func pipeOf(node parse.Node) *parse.PipeNode {
	switch node := node.(type) {
	case *parse.ActionNode:
		return node.Pipe
	case *parse.IfNode:
		return node.Pipe
	case *parse.WithNode:
		return node.Pipe
	case *parse.RangeNode:
		return node.Pipe
	case *parse.TemplateNode:
		return node.Pipe
	}
	return nil
}

// scan lists the functions that a pipeline calls, and reports whether it reads a field or variable.
func scan(node parse.Node) (functions []string, refers bool) {
	switch node := node.(type) {
	case *parse.IdentifierNode:
		return []string{node.Ident}, false
	case *parse.StringNode:
		return nil, node.Quoted == placeholderConstant
	case *parse.ChainNode:
		functions, _ = scan(node.Node)
		return functions, true
	case *parse.PipeNode:
		for _, command := range node.Cmds {
			for _, word := range command.Args {
				called, reads := scan(word)
				functions, refers = append(functions, called...), refers || reads
			}
		}
	}
	return functions, refers || isReference(node)
}

// replacePipe keeps the variables that the action declares, and the last stages where they only lay the result out.
func replacePipe(node parse.Node, text string) {
	pipe := pipeOf(node)
	var constant parse.Node = &parse.StringNode{NodeType: parse.NodeString, Pos: pipe.Pos, Quoted: placeholderConstant, Text: text}
	if node.Type() == parse.NodeRange {
		constant = parse.NewIdentifier("list").SetPos(pipe.Pos)
	}
	layout := len(pipe.Cmds)
	for layout > 1 && layoutStage.MatchString(pipe.Cmds[layout-1].String()) {
		layout--
	}
	pipe.Cmds = slices.Replace(pipe.Cmds, 0, layout, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pipe.Pos, Args: []parse.Node{constant}})
}

var layoutStage = regexp.MustCompile(`^(?:n?indent \d+|s?quote|toJson)$`)

// wholePlaceholder gives the placeholder that is all that a template prints, if it is.
func (r *Renderer) wholePlaceholder(source string) (string, bool) {
	p := r.newReplacer(source)
	if p == nil || p.standIn == "" {
		return "", false
	}
	trial := r.options
	trial.Budget = trial.Budget.Fork()
	output, err := New(r.values, trial).Text(source)
	return p.standIn, err == nil && strings.TrimSpace(output) == p.standIn
}
