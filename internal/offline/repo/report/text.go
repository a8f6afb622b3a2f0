// Package report writes what the repository commands find, for people and for CI systems.
//
// Names, paths and messages come from a repository that anyone may have proposed a change to, so each format escapes them.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// Printable escapes line breaks and whatever else would control a terminal.
func Printable(text string) string {
	var result strings.Builder
	for _, char := range text {
		if unicode.IsGraphic(char) {
			result.WriteRune(char)
		} else {
			result.WriteString(strings.Trim(strconv.QuoteRune(char), "'"))
		}
	}
	return result.String()
}

// Count gives a number with its noun.
func Count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return fmt.Sprint(number, " ", noun)
}

// WriteJSON writes indented JSON.
func WriteJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func write(out io.Writer, text *strings.Builder) error {
	_, err := io.WriteString(out, text.String())
	return err
}
