package sops

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
)

// Document is a decrypted file. It is safe for concurrent use.
type Document struct {
	branches sops.TreeBranches
	format   Format
	opened   []any
}

func newDocument(branches sops.TreeBranches, format Format, opened []any) (*Document, error) {
	if format == Binary && (len(branches[0]) != 1 || branches[0][0].Key != "data") {
		return nil, errors.New("was encrypted as JSON, so its name must end in .json")
	}
	return &Document{branches: branches, format: format, opened: opened}, nil
}

// Secrets lists the values and comments that were encrypted, so that they can be kept out of messages.
func (d *Document) Secrets() []string {
	secrets := make([]string, len(d.opened))
	for i, value := range d.opened {
		switch value := value.(type) {
		case sops.Comment:
			secrets[i] = value.Value
		case []byte:
			secrets[i] = string(value)
		default:
			secrets[i] = fmt.Sprint(value)
		}
	}
	return secrets
}

// Bytes gives the file as `sops decrypt --output-type` prints it.
func (d *Document) Bytes(format Format) ([]byte, error) {
	text, err := format.store().EmitPlainFile(d.branches)
	if err != nil {
		return nil, fmt.Errorf("cannot be written in the %s format", format)
	}
	return text, nil
}

// JSON gives the file's values as one object. Unlike the JSON of SOPS it keeps bytes that are not UTF-8, writes no number
// with an exponent, follows YAML's merge keys, and has each key once. The content of a binary file is given as it is.
func (d *Document) JSON() ([]byte, error) {
	if d.format == Binary {
		return d.Bytes(Binary)
	}
	var filled sops.TreeBranches
	for _, branch := range d.branches {
		if len(d.members(branch)) > 0 {
			filled = append(filled, branch)
		}
	}
	switch len(filled) {
	case 0:
		return []byte("{}"), nil
	case 1:
		return d.appendJSON(nil, filled[0]), nil
	default:
		return nil, fmt.Errorf("holds %d YAML documents, so it can only be read whole", len(filled))
	}
}

// members lists the keys of a map as a program that reads the plain file sees them.
func (d *Document) members(branch sops.TreeBranch) sops.TreeBranch {
	var members, inherited sops.TreeBranch
	positions := map[any]int{}
	for _, item := range branch {
		section, isMap := item.Value.(sops.TreeBranch)
		if _, named := item.Key.(string); !named {
			continue
		}
		switch {
		case d.format == YAML && item.Key == "<<" && len(bases(item.Value)) > 0:
			for _, base := range bases(item.Value) {
				inherited = append(inherited, d.members(base)...)
			}
			continue
		case d.format == INI && item.Key == "DEFAULT" && isMap && len(section) == 0:
			// SOPS adds this section to every file.
			continue
		case d.format == Dotenv:
			// SOPS takes half of a CRLF as a part of the value.
			if text, isText := item.Value.(string); isText {
				item.Value = strings.TrimSuffix(text, "\r")
			}
		}

		position, repeated := positions[item.Key]
		if !repeated {
			positions[item.Key] = len(members)
			members = append(members, item)
			continue
		}
		if earlier, wasMap := members[position].Value.(sops.TreeBranch); d.format == INI && wasMap && isMap {
			item.Value = slices.Concat(earlier, section)
		}
		members[position] = item
	}
	for _, item := range inherited {
		if _, overridden := positions[item.Key]; !overridden {
			positions[item.Key] = len(members)
			members = append(members, item)
		}
	}
	return members
}

// bases gives the maps that the value of a YAML merge key names.
func bases(value any) []sops.TreeBranch {
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	var maps []sops.TreeBranch
	for _, item := range list {
		if base, isMap := item.(sops.TreeBranch); isMap {
			maps = append(maps, base)
		}
	}
	return maps
}

func (d *Document) appendJSON(out []byte, value any) []byte {
	switch value := value.(type) {
	case sops.TreeBranch:
		out = append(out, '{')
		for _, member := range d.members(value) {
			out = append(d.appendJSON(out, member.Key), ':')
			out = append(d.appendJSON(out, member.Value), ',')
		}
		return closeWith(out, '}')
	case []any:
		out = append(out, '[')
		for _, item := range value {
			if _, comment := item.(sops.Comment); !comment {
				out = append(d.appendJSON(out, item), ',')
			}
		}
		return closeWith(out, ']')
	case string:
		return appendString(out, value)
	case time.Time:
		return appendString(out, value.Format(time.RFC3339Nano))
	case float64:
		digits := strconv.FormatFloat(value, 'f', -1, 64)
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return appendString(out, digits)
		}
		return append(out, digits...)
	case int, bool:
		return fmt.Append(out, value)
	default:
		return append(out, "null"...)
	}
}

func closeWith(out []byte, bracket byte) []byte {
	if last := len(out) - 1; out[last] == ',' {
		out = out[:last]
	}
	return append(out, bracket)
}

// appendString stands in for encoding/json, which replaces bytes that are not UTF-8.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, char := range []byte(text) {
		switch {
		case char == '"' || char == '\\':
			out = append(out, '\\', char)
		case char == '\n':
			out = append(out, `\n`...)
		case char < ' ':
			out = fmt.Appendf(out, `\u%04x`, char)
		default:
			out = append(out, char)
		}
	}
	return append(out, '"')
}
