package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
)

var (
	unknownAnchor = regexp.MustCompile(`unknown anchor '([\w-]+)' referenced`)
	topLevelKind  = regexp.MustCompile(`(?m)^kind: *["']?(\w+)`)
	// mayHoldValues matches the kinds in which what looks like an alias may be a password.
	mayHoldValues = regexp.MustCompile(`(?:Secret|SecretStore|List)$`)
)

// aliasError finds the line of an alias that has no anchor, which the parser does not give.
func (d document) aliasError(name string) error {
	// With its line in its name, the parser tells the alias from the same text in a comment or a string.
	alias, number := regexp.MustCompile(`\*`+name+`([^\w-]|$)`), 0
	var marked []byte
	for line := range bytes.Lines(d.text) {
		number++
		marked = append(marked, alias.ReplaceAll(line, fmt.Appendf(nil, "*%s-%d${1}", name, number))...)
	}
	position := d.start
	if match := unknownAnchor.FindStringSubmatch(fmt.Sprint(yamlnode.Unmarshal(marked, &yamlnode.Node{}))); match != nil {
		line, _ := strconv.Atoi(strings.TrimPrefix(match[1], name+"-"))
		position = d.position(line)
	}

	kind := topLevelKind.FindSubmatch(d.text)
	if kind == nil || mayHoldValues.Match(kind[1]) && !bytes.HasSuffix(kind[1], []byte("ExternalSecret")) || bytes.Contains(d.text, []byte("secretGenerator")) {
		return &Error{position, errors.New("invalid YAML: an alias has no anchor or contains itself; quote a value that starts with *")}
	}
	return &Error{position, fmt.Errorf("invalid YAML: the alias *%[1]s has no anchor &%[1]s above it in its document", name)}
}
