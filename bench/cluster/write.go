package cluster

import (
	"bufio"
	"encoding/json"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// WriteJSON writes the cluster as `kubectl get -o json` would.
func (s Size) WriteJSON(w io.Writer) error {
	const head, tail = "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        ",
		"\n    ],\n    \"kind\": \"List\",\n    \"metadata\": {\n        \"resourceVersion\": \"\"\n    }\n}\n"
	return s.write(w, head, ",\n        ", tail, func(object []byte) ([]byte, error) {
		return jsontext.AppendFormat(nil, object,
			jsontext.ReorderRawObjects(true), jsontext.WithIndent("    "), jsontext.WithIndentPrefix("        "))
	})
}

// WriteYAML writes the cluster as `kubectl get -o yaml` would.
func (s Size) WriteYAML(w io.Writer) error {
	writer := yamlWriter{quoted: map[string][]byte{}}
	return s.write(w, "apiVersion: v1\nitems:\n", "", "kind: List\nmetadata:\n  resourceVersion: \"\"\n", func(object []byte) ([]byte, error) {
		sorted, err := jsontext.AppendFormat(nil, object, jsontext.ReorderRawObjects(true))
		if err != nil {
			return nil, err
		}
		return writer.entry(sorted)
	})
}

func (s Size) write(w io.Writer, head, separator, tail string, format func([]byte) ([]byte, error)) error {
	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriter(w)
	before := head
	for object := range s.Objects() {
		text, err := json.Marshal(object)
		if err != nil {
			return err
		}
		if text, err = format(text); err != nil {
			return err
		}
		_, _ = out.WriteString(before)
		_, _ = out.Write(text)
		before = separator
	}
	_, _ = out.WriteString(tail)
	return out.Flush()
}
