package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// chunk is a piece of a file that parses by itself. Its lines match the file's.
type chunk struct {
	file     string
	line     int
	data     []byte
	isYAML   bool
	role     role
	listed   Type // what the list said of its items before they began
	fallback Type // from Options.TypeOf

	parse sync.Once
	root  *yaml.Node
}

type role int

const (
	wholeDocument role = iota
	listItem
	// listEnd is what remains of a list without its items.
	listEnd
)

// tree parses the chunk for its line numbers. JSON parses as YAML too.
func (c *chunk) tree() *yaml.Node {
	c.parse.Do(func() { c.root, _ = parseYAML(c.data) })
	return c.root
}

func (t Type) or(other Type) Type {
	if t.Kind == "" {
		return other
	}
	return t
}

func (o *Object) waitsForKind() bool { return o.Kind == "" && o.source.role == listItem }

// parser turns chunks into objects. It keeps its buffers from one to the next.
type parser struct {
	decoder jsontext.Decoder
	block   blockParser
}

func (p *parser) objects(c *chunk, memory *arena, yield func(*Object) error) error {
	o := &Object{File: c.file, Line: c.line, JSON: c.data, InList: c.role == listItem, source: c}
	if c.isYAML {
		converted, err := p.toJSON(c)
		if err != nil {
			return err
		}
		o.JSON, o.checked = memory.clone(converted), true
	}
	if c.role != listEnd {
		return p.expand(o, c.listed, yield)
	}
	if err := p.readType(o); err != nil {
		return err
	}
	// kubectl writes a list's kind last, and YAML that is cut short is still YAML.
	const list = "List"
	if c.isYAML && o.APIVersion != "" && len(o.Kind) < len(list) && o.Kind == list[:len(o.Kind)] {
		return &Error{c.file, c.line, fmt.Errorf("%w: the list that starts here ends before its closing \"kind: List\"", ErrTruncated)}
	}
	o.IsList = true
	return yield(o)
}

func (p *parser) toJSON(c *chunk) ([]byte, error) {
	if converted, plain := p.block.convert(c.data); plain {
		return converted, nil
	}
	converted, err := convertYAML(c.data)
	if err != nil {
		return nil, yamlError(c, err)
	}
	return converted, nil
}

// expand yields the object, after its items if it is a list that could not be split.
func (p *parser) expand(o *Object, listed Type, yield func(*Object) error) error {
	if err := p.readType(o); err != nil {
		return err
	}
	if o.Kind == "" && o.JSON[0] != '[' {
		o.Type = listed
		if o.source.role == wholeDocument {
			o.Type = listed.or(o.source.fallback)
		}
	}
	items, path, err := o.items()
	if err != nil {
		return err
	}
	if len(o.path) > 2*MaxNesting {
		return &Error{o.File, o.Line, fmt.Errorf("%w: lists nested more than %d deep", ErrLimit, MaxNesting)}
	}
	for i, data := range items {
		item := &Object{File: o.File, Line: o.Line, JSON: data, InList: true, source: o.source, checked: true}
		item.path = slices.Concat(o.path, path, []string{strconv.Itoa(i)})
		item.Line = item.LineOf()
		if err := p.expand(item, o.Item().or(listed), yield); err != nil {
			return err
		}
	}
	if o.JSON[0] == '[' && o.InList {
		return nil
	}
	return yield(o)
}

// items returns the elements of an array or a list, and the path to them.
func (o *Object) items() (items []jsontext.Value, path []string, err error) {
	switch {
	case o.JSON[0] == '[':
		err = o.Decode(&items)
		o.IsList = true
	case strings.HasSuffix(o.Kind, "List"):
		var list struct {
			Items []jsontext.Value `json:"items"`
		}
		err = o.Decode(&list)
		items, path, o.IsList = list.Items, []string{"items"}, true
	}
	return items, path, err
}

// readType reads no further than the object's apiVersion and kind.
func (p *parser) readType(o *Object) (err error) {
	if o.JSON[0] != '{' {
		return nil
	}
	if o.Type, err = p.typeIn(o.JSON); err != nil {
		return o.syntaxError(err)
	}
	return nil
}

func (p *parser) typeIn(data []byte) (found Type, err error) {
	d := &p.decoder
	d.Reset(bytes.NewBuffer(data), tolerant)
	if _, err := d.ReadToken(); err != nil {
		return found, err
	}
	for (found.Kind == "" || found.APIVersion == "") && d.PeekKind() != '}' {
		name, err := d.ReadValue()
		if err != nil {
			return found, err
		}
		var field *string
		switch string(name) {
		case `"kind"`:
			field = &found.Kind
		case `"apiVersion"`:
			field = &found.APIVersion
		}
		if field != nil && d.PeekKind() == '"' {
			err = json.UnmarshalDecode(d, field)
		} else {
			_, err = d.ReadValue()
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

// yamlError moves the line in the YAML library's message from the chunk to the file.
func yamlError(c *chunk, err error) error {
	if errors.Is(err, ErrLimit) {
		return &Error{c.file, c.line, err}
	}
	line, cause := c.line, strings.TrimPrefix(err.Error(), "yaml: ")
	if place, rest, found := strings.Cut(cause, ": "); found {
		if n, err := strconv.Atoi(strings.TrimPrefix(place, "line ")); err == nil {
			line, cause = c.line+n-1, rest
		}
	}
	switch {
	case strings.Contains(cause, "exceeded max depth"):
		return &Error{c.file, line, errTooDeep}
	case strings.Contains(cause, "unexpected end of stream"):
		return &Error{c.file, line, fmt.Errorf("%w: the YAML ends inside a quoted value", ErrTruncated)}
	}
	return &Error{c.file, line, errors.New("malformed or truncated YAML: " + cause)}
}
