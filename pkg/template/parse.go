package template

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
	"text/template/parse"
)

// rootName is the name of the template outside every define.
const rootName = "inlay"

// maxVariableSearch bounds the parser's work: it compares each use of a
// variable with all the declarations before it.
const maxVariableSearch = 400_000_000

var syntaxFailure = regexp.MustCompile(`(?s)^template: ` + rootName + `:(\d+): (.*)`)

// parseSource returns the template and its defines by name.
func parseSource(source string, options Options) (map[string]*parse.Tree, error) {
	uses := float64(strings.Count(source, "$"))
	if uses*min(uses, float64(strings.Count(source, "="))) > maxVariableSearch {
		return nil, &Error{Message: string(errStepLimit)}
	}
	trees, err := parseTrees(source, options)
	if err == nil {
		return trees, nil
	}
	// The parser never sees a value, so its text is safe.
	failure := syntaxFailure.FindStringSubmatch(err.Error())
	if failure == nil {
		return nil, &Error{Message: err.Error()}
	}
	line, _ := strconv.Atoi(failure[1])
	message := failure[2]
	if strings.HasPrefix(message, "bad character U+002D") {
		message += `; read a key that has a dash with index . "some-key"`
	}
	return nil, errorAt(source, failingAction(source, line, options, err), message)
}

func parseTrees(source string, options Options) (map[string]*parse.Tree, error) {
	trees := map[string]*parse.Tree{}
	root := parse.New(rootName)
	// The instrumenter checks the names, and can tell the column.
	root.Mode = parse.SkipFuncCheck
	_, err := root.Parse(source, options.LeftDelimiter, options.RightDelimiter, trees)
	return trees, err
}

// failingAction finds the column that the parser leaves out: it is that of the
// first action on the line after which the template already fails in the same way.
func failingAction(source string, line int, options Options, failure error) int {
	const maxSearched = 64 << 10
	start := lineOffset(source, line)
	text, _, _ := strings.Cut(source[start:], "\n")
	var actions []int
	for rest := text; strings.Contains(rest, options.LeftDelimiter); {
		_, rest, _ = strings.Cut(rest, options.LeftDelimiter)
		actions = append(actions, start+len(text)-len(rest)-len(options.LeftDelimiter))
	}
	if len(actions) == 0 || start+len(text) > maxSearched {
		return start
	}
	return actions[sort.Search(len(actions)-1, func(i int) bool {
		_, err := parseTrees(source[:actions[i+1]], options)
		return err != nil && err.Error() == failure.Error()
	})]
}
