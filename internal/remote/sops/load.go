package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/logging"
	"go.yaml.in/yaml/v3"

	"inlay.dev/inlay/internal/plaintext"
)

const (
	maxFileSize = 5 << 20
	// maxKeys bounds one YAML map or dotenv file, which SOPS reads in quadratic time.
	maxKeys = 10_000
)

var (
	yamlErrorLine = regexp.MustCompile(`^yaml: (line \d+):`)
	// SOPS ends its own lines with LF, so a CR here shows that the file was converted after encryption.
	convertedDotenv = regexp.MustCompile(`(?m)^sops_.*\r$`)
)

func load(file []byte, format Format) (sops.Tree, error) {
	// SOPS logs the text of comments to standard error.
	for _, logger := range logging.Loggers {
		logger.SetOutput(io.Discard)
	}
	if len(file) > maxFileSize {
		return sops.Tree{}, fmt.Errorf("is larger than the limit of %d MiB", maxFileSize>>20)
	}
	text := plaintext.Decode(file)
	if !bytes.Contains(text, []byte("sops")) {
		return sops.Tree{}, ErrNotEncrypted
	}

	var err error
	switch format {
	case YAML:
		err = checkYAML(text)
	case JSON:
		err = checkJSON(text)
	case Dotenv:
		text, err = cleanDotenv(text)
	case Binary:
		if err = checkJSON(text); !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
			err = fmt.Errorf("%w as a binary file, which it must be unless its name ends in lower-case .yaml, .yml, .json, .env or .ini", ErrNotEncrypted)
		}
	}
	if err != nil {
		return sops.Tree{}, err
	}

	tree, err := format.store().LoadEncryptedFile(text)
	_, badTime := errors.AsType[*time.ParseError](err)
	switch {
	case errors.Is(err, sops.MetadataNotFound):
		return sops.Tree{}, ErrNotEncrypted
	case badTime:
		return sops.Tree{}, errors.New("has damaged sops metadata: lastmodified or a created_at is missing, or is not an RFC 3339 time")
	case err != nil:
		return sops.Tree{}, fmt.Errorf("is not a SOPS file in the %s format, or its sops metadata is damaged", format)
	}
	return tree, nil
}

// checkJSON also bounds the depth, which the parser of SOPS does not.
func checkJSON(text []byte) error {
	if syntax, invalid := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); invalid {
		return fmt.Errorf("is not valid JSON at line %d", 1+bytes.Count(text[:syntax.Offset], []byte("\n")))
	}
	return nil
}

func checkYAML(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			if line := yamlErrorLine.FindStringSubmatch(err.Error()); line != nil {
				return fmt.Errorf("is not valid YAML at %s", line[1])
			}
			return errors.New("is not valid YAML")
		}
		if err := checkYAMLNode(&document); err != nil {
			return err
		}
	}
}

func checkYAMLNode(node *yaml.Node) error {
	switch node.Kind {
	case yaml.AliasNode:
		// SOPS would follow a circular one until the stack overflows, which ends the process.
		return fmt.Errorf("has a YAML alias at line %d, which no file that sops wrote has", node.Line)
	case yaml.MappingNode:
		if len(node.Content) > 2*maxKeys {
			return fmt.Errorf("has a map at line %d with more than the limit of %d keys", node.Line, maxKeys)
		}
		lines := map[string]int{}
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			if first, repeated := lines[key.Value]; repeated {
				return fmt.Errorf("repeats the key of line %d at line %d", first, key.Line)
			}
			lines[key.Value] = key.Line
		}
	}
	for _, child := range node.Content {
		if err := checkYAMLNode(child); err != nil {
			return err
		}
	}
	return nil
}

func cleanDotenv(text []byte) ([]byte, error) {
	if convertedDotenv.Match(text) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	var clean []byte
	number := 0
	for line := range bytes.Lines(text) {
		switch number++; {
		case number > maxKeys:
			return nil, fmt.Errorf("has more than the limit of %d lines", maxKeys)
		case len(bytes.TrimSpace(line)) == 0:
			continue
		case line[0] != '#' && !bytes.Contains(line, []byte("=")):
			return nil, fmt.Errorf("is not a valid dotenv file: line %d has no =", number)
		case bytes.HasPrefix(line, []byte("sops_")):
			line = slices.Concat(bytes.TrimSpace(line), []byte("\n"))
		}
		clean = append(clean, line...)
	}
	return clean, nil
}
