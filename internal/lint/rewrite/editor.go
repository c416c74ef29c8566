package rewrite

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// token matches a short scalar, an alias or an empty mapping.
var token = regexp.MustCompile(`^("[^"\n]*"|'[^'\n]*'|\{ *\}|[^\s,}#]*)`)

// editor collects edits to a text. It does its best; its caller checks the result.
type editor struct {
	text    string
	newline string
	// starts holds the offset of each line, and of the end.
	starts []int
	edits  []edit
}

type edit struct {
	from, to int
	text     string
}

func newEditor(text string) *editor {
	e := &editor{text: text, newline: "\n", starts: []int{0}}
	if strings.Contains(text, "\r\n") {
		e.newline = "\r\n"
	}
	for line := range strings.Lines(text) {
		e.starts = append(e.starts, e.starts[len(e.starts)-1]+len(line))
	}
	return e
}

func (e *editor) line(number int) (start int, text string) {
	number = min(number, len(e.starts)-1)
	return e.starts[number-1], strings.TrimRight(e.text[e.starts[number-1]:e.starts[number]], "\r\n")
}

// offset converts a node's column, which counts characters.
func (e *editor) offset(node *yaml.Node) int {
	start, text := e.line(node.Line)
	runes := []rune(text)
	return start + len(string(runes[:min(node.Column-1, len(runes))]))
}

// set makes the value, which belongs to the key, include the patch.
func (e *editor) set(key, value, patch *yaml.Node, inFlow bool) {
	switch {
	case patch.Kind != yaml.MappingNode:
		if value.Value != patch.Value || value.Tag != patch.Tag {
			e.replace(value, patch.Value)
		}
	case value.Kind == yaml.MappingNode && len(value.Content) > 0:
		e.setFields(key, value, patch)
	case inFlow:
		e.replace(value, "{"+flow(patch.Content)+"}")
	case key != nil:
		e.replace(value, "")
		e.addBelow(key, block(patch.Content, key.Column+1, 2))
	}
}

func (e *editor) setFields(key, mapping, patch *yaml.Node) {
	inFlow := mapping.Style&yaml.FlowStyle != 0
	var missing []*yaml.Node
	for pair := range slices.Chunk(patch.Content, 2) {
		if childKey, child := field(mapping, pair[0].Value); child != nil {
			e.set(childKey, child, pair[1], inFlow)
		} else {
			missing = append(missing, pair...)
		}
	}
	switch first := mapping.Content[0]; {
	case len(missing) == 0:
	case inFlow:
		e.edits = append(e.edits, edit{e.offset(first), e.offset(first), flow(missing) + ", "})
	case key != nil:
		e.addBelow(key, block(missing, first.Column-1, max(first.Column-key.Column, 1)))
	}
}

func (e *editor) replace(value *yaml.Node, text string) {
	from := e.offset(value)
	to := from + len(token.FindString(e.text[from:]))
	if text == "" && to > from {
		from = len(strings.TrimRight(e.text[:from], " "))
	} else if text != "" && from > 0 && e.text[from-1] == ':' {
		text = " " + text
	}
	e.edits = append(e.edits, edit{from, to, text})
}

func (e *editor) addBelow(key *yaml.Node, lines []string) {
	start, text := e.line(key.Line)
	end := start + len(text)
	e.edits = append(e.edits, edit{end, end, e.newline + strings.Join(lines, e.newline)})
}

func (e *editor) result() string {
	slices.SortStableFunc(e.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, change := range e.edits {
		out.WriteString(e.text[done:max(change.from, done)])
		out.WriteString(change.text)
		done = max(change.to, done)
	}
	return out.String() + e.text[done:]
}

// block spells keys and values as indented lines.
func block(pairs []*yaml.Node, indent, step int) []string {
	var lines []string
	for pair := range slices.Chunk(pairs, 2) {
		line := strings.Repeat(" ", indent) + pair[0].Value + ":"
		if pair[1].Kind == yaml.MappingNode {
			lines = append(append(lines, line), block(pair[1].Content, indent+step, step)...)
		} else {
			lines = append(lines, line+" "+pair[1].Value)
		}
	}
	return lines
}

// flow spells them as JSON does, which suits both flow YAML and JSON in a .yaml file.
func flow(pairs []*yaml.Node) string {
	var fields []string
	for pair := range slices.Chunk(pairs, 2) {
		value := pair[1].Value
		if pair[1].Kind == yaml.MappingNode {
			value = "{" + flow(pair[1].Content) + "}"
		} else if pair[1].Tag == "!!str" {
			value = strconv.Quote(value)
		}
		fields = append(fields, strconv.Quote(pair[0].Value)+": "+value)
	}
	return strings.Join(fields, ", ")
}
