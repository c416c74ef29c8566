package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"sigs.k8s.io/yaml"
)

// Data writes any value as JSON, or as YAML if that is the format.
func Data(w io.Writer, format Format, value any) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	if format != YAML {
		return EncodedJSON(w, encoded.String())
	}
	// The YAML encoder would print a bidi override as it is, so it gets the escape as text.
	converted, err := yaml.JSONToYAML([]byte(replaceUnsafe(encoded.String(), func(r rune) string {
		return strings.ReplaceAll(jsonEscape(r), `\`, `\\`)
	})))
	if err != nil {
		return fmt.Errorf("encoding the output: %w", err)
	}
	return write(w, string(converted))
}

// EncodedJSON writes JSON so that it means the same, and cannot drive a terminal.
func EncodedJSON(w io.Writer, text string) error { return write(w, replaceUnsafe(text, jsonEscape)) }

// jsonEscape covers what encoding/json leaves raw. The only raw line breaks are its indentation.
func jsonEscape(r rune) string {
	if r == '\n' {
		return "\n"
	}
	var escaped strings.Builder
	for _, unit := range utf16.AppendRune(nil, r) {
		fmt.Fprintf(&escaped, `\u%04x`, unit)
	}
	return escaped.String()
}
