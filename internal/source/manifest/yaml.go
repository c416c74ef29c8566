package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// Aliases may add this many bytes to a document, or this many times its size.
const (
	aliasFloor = 1 << 20
	aliasRatio = 20
)

var errAliases = fmt.Errorf("%w: YAML aliases expand the document more than %d times", ErrLimit, aliasRatio)

// maxValues bounds the YAML library's tree, which takes some 200 bytes a value.
const maxValues = 2_000_000

func parseYAML(data []byte) (*yaml.Node, error) {
	if len(data) > maxValues && bytes.Count(data, []byte("\n"))+bytes.Count(data, []byte(",")) > maxValues {
		return nil, fmt.Errorf("%w: one YAML document of more than %d values", ErrLimit, maxValues)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(data, []byte("\uFFFD"))))
	var document, rest yaml.Node
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(document.Content) == 0 {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}, nil
	}
	// The library stops without complaint at a line that is indented less than the first.
	if err := decoder.Decode(&rest); err == nil {
		return nil, fmt.Errorf("line %d: data after the end of the document", rest.Line)
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return document.Content[0], nil
}

// convertYAML turns any YAML document into JSON.
func convertYAML(data []byte) ([]byte, error) {
	root, err := parseYAML(data)
	if err != nil {
		return nil, err
	}
	c := converter{limit: min(aliasFloor+aliasRatio*len(data), 4*MaxDocument)}
	err = c.value(root, 0)
	return c.out, err
}

type converter struct {
	out    []byte
	merges int // They may add nothing to out, and still take time.
	limit  int
}

func (c *converter) value(node *yaml.Node, depth int) error {
	if err := c.check(depth); err != nil {
		return err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.value(node.Alias, depth+1)
	case yaml.MappingNode:
		c.out = append(c.out, '{')
		err := c.members(node, nil, depth)
		c.out = append(c.out, '}')
		return err
	case yaml.SequenceNode:
		c.out = append(c.out, '[')
		for _, element := range node.Content {
			c.separate()
			if err := c.value(element, depth+1); err != nil {
				return err
			}
		}
		c.out = append(c.out, ']')
	default:
		c.out = appendScalar(c.out, node)
	}
	return nil
}

func (c *converter) check(depth int) error {
	switch {
	case depth > MaxDepth:
		return errTooDeep
	case len(c.out)+c.merges > c.limit:
		return errAliases
	}
	return nil
}

func (c *converter) separate() {
	if last := c.out[len(c.out)-1]; last != '{' && last != '[' {
		c.out = append(c.out, ',')
	}
}

// members writes a mapping's own keys, then those that it merges with "<<" and lacks.
func (c *converter) members(node *yaml.Node, taken map[string]bool, depth int) error {
	var merged []*yaml.Node
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		switch {
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("line %d: a key that is not text; is this a template that has not been rendered?", key.Line)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case !taken[key.Value]:
			c.separate()
			c.out = append(appendString(c.out, key.Value), ':')
			if err := c.value(value, depth+1); err != nil {
				return err
			}
		}
	}
	if taken == nil && merged == nil {
		return nil
	}
	if taken == nil {
		taken = map[string]bool{}
	}
	for i := 0; i < len(node.Content); i += 2 {
		taken[node.Content[i].Value] = true
	}
	return c.merge(merged, taken, depth+1)
}

func (c *converter) merge(sources []*yaml.Node, taken map[string]bool, depth int) error {
	for _, source := range sources {
		if source.Kind == yaml.AliasNode {
			source = source.Alias
		}
		c.merges += 4 + 4*len(source.Content)
		err := c.check(depth)
		switch {
		case err != nil:
		case source.Kind == yaml.MappingNode:
			err = c.members(source, taken, depth)
		case source.Kind == yaml.SequenceNode:
			err = c.merge(source.Content, taken, depth+1)
		default:
			err = fmt.Errorf("line %d: only maps can be merged", source.Line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func appendScalar(out []byte, node *yaml.Node) []byte {
	tag := node.ShortTag()
	if node.Style == 0 || tag == "!!bool" {
		if literal := keyword(node.Value); literal != "" {
			return append(out, literal...)
		}
	}
	switch tag {
	case "!!null":
		return append(out, "null"...)
	case "!!int":
		var number int64
		if node.Decode(&number) == nil {
			return strconv.AppendInt(out, number, 10)
		}
	case "!!float":
		var number float64
		if node.Decode(&number) == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
			return strconv.AppendFloat(out, number, 'f', -1, 64)
		}
	}
	return appendString(out, node.Value)
}

// keyword returns the JSON for an unquoted word that kubectl, which reads YAML 1.1, takes as no text.
func keyword(word string) string {
	switch word {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return "true"
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return "false"
	case "null", "Null", "NULL", "~":
		return "null"
	}
	return ""
}

func appendString[S string | []byte](out []byte, text S) []byte {
	out, _ = jsontext.AppendQuote(out, text) // Invalid UTF-8 is replaced.
	return out
}
