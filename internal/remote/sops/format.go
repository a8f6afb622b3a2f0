package sops

import (
	"bytes"
	"path"
	"regexp"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	"github.com/getsops/sops/v3/stores/json"
	"github.com/getsops/sops/v3/stores/yaml"

	"inlay.dev/inlay/internal/plaintext"
)

// Format is one of the file formats of SOPS.
type Format string

// The formats, named as for `sops --input-type`.
const (
	YAML   Format = "yaml"
	JSON   Format = "json"
	Dotenv Format = "dotenv"
	INI    Format = "ini"
	Binary Format = "binary"
)

// FormatOf gives the format that SOPS takes a file of this name to have.
func FormatOf(name string) Format {
	switch path.Ext(name) {
	case ".yaml", ".yml":
		return YAML
	case ".json":
		return JSON
	case ".env":
		return Dotenv
	case ".ini":
		return INI
	default:
		return Binary
	}
}

// macLines match how each format writes the MAC of an encrypted file.
var macLines = []struct {
	format Format
	line   *regexp.Regexp
}{
	{JSON, regexp.MustCompile(`"mac"\s*:\s*"ENC\[`)},
	{YAML, regexp.MustCompile(`mac: ['"]?ENC\[`)},
	{Dotenv, regexp.MustCompile(`sops_mac=ENC\[`)},
	{INI, regexp.MustCompile(`mac\s*= ENC\[`)},
}

// Detect gives the format that SOPS wrote a file in, whatever its name, or false for a file that is not encrypted.
// SOPS writes a binary file as JSON.
func Detect(file []byte) (Format, bool) {
	if text := plaintext.Decode(file); bytes.Contains(text, []byte("ENC[")) {
		for _, mac := range macLines {
			if mac.line.Match(text) {
				return mac.format, true
			}
		}
	}
	return "", false
}

func (f Format) store() sops.Store {
	defaults := config.NewStoresConfig()
	switch f {
	case YAML:
		return yaml.NewStore(&defaults.YAML)
	case JSON:
		return json.NewStore(&defaults.JSON)
	case Dotenv:
		return dotenv.NewStore(&defaults.Dotenv)
	case INI:
		return ini.NewStore(&defaults.INI)
	default:
		return json.NewBinaryStore(&defaults.JSONBinary)
	}
}
