package manifest

import (
	"bytes"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

var itemsKey = regexp.MustCompile(`^items:\s*(#.*)?\s*$`)

// yamlDocument emits a block-style document whole, except that the entries of a
// top-level sequence, or of a top-level "items", go one by one.
func (s *scanner) yamlDocument() error {
	first := s.peekLine()
	margin := indentOf(first)
	head := s.chunk(s.line, nil, wholeDocument)
	head.isYAML = true
	if isEntry(first[margin:]) {
		if err := s.yamlItems(margin, Type{}); err != nil {
			return err
		}
		head.data, head.role = []byte("{}"), listEnd
		return s.emit(head)
	}
	// Outputs appended to one file have no marker between them.
	var opener []byte
	if key, _, _ := bytes.Cut(first[margin:], []byte(":")); string(key) == "apiVersion" || string(key) == "kind" {
		opener = slices.Concat(key, []byte(":"))
	}
	for {
		line := s.peekLine()
		indent := min(margin, indentOf(line))
		text := line[indent:]
		if len(head.data) > 0 && (endsDocument(text) || opener != nil && bytes.HasPrefix(text, opener)) {
			return s.emit(head)
		}
		opensItems := bytes.HasPrefix(text, []byte("items:")) && itemsKey.Match(text)
		var err error
		if head.data, err = s.takeYAML(head.data, line, indent); err != nil {
			return err
		}
		if opensItems {
			if err := s.splitItems(head); err != nil {
				return err
			}
		}
	}
}

func endsDocument(line []byte) bool {
	return len(line) == 0 || line[0] == '{' || isMarker(line) ||
		bytes.HasPrefix(line, []byte(logsStart)) || bytes.HasPrefix(line, []byte(byteOrderMark))
}

func isEntry(text []byte) bool {
	return len(text) > 0 && text[0] == '-' && (len(text) == 1 || text[1] <= ' ')
}

// isBlank reports whether an unindented line holds no data.
func isBlank(text []byte) bool {
	return len(text) > 0 && (text[0] == '#' || text[0] <= ' ' && len(bytes.TrimSpace(text)) == 0)
}

func isChatter(line []byte) bool {
	if len(line) == 0 || line[0] == ' ' || line[0] == '-' || line[0] == '#' {
		return false
	}
	key, _, _ := bytes.Cut(line, []byte(":"))
	switch string(key) {
	case "apiVersion", "kind", "metadata", "spec", "status", "data", "items":
		return false
	case "note", "info": // Fields of real objects.
		return false
	}
	return chatter.Match(line[:min(len(line), 256)])
}

// takeYAML is takeLine, with a blank line in place of chatter.
func (s *scanner) takeYAML(to, line []byte, indent int) ([]byte, error) {
	before, blank := len(to), isChatter(line)
	to, err := s.takeLine(to, line, indent)
	if err == nil && blank {
		to = append(to[:before], '\n')
	}
	return to, err
}

// splitItems follows the line "items:". If a block sequence comes next, it emits the entries.
func (s *scanner) splitItems(head *chunk) (err error) {
	line := s.peekLine()
	for isBlank(line[indentOf(line):]) {
		if head.data, err = s.takeLine(head.data, line, 0); err != nil {
			return err
		}
		line = s.peekLine()
	}
	indent := indentOf(line)
	if !isEntry(line[indent:]) || definesAnchor(head.data) {
		return nil
	}
	var list Type
	if converted, err := s.parser.toJSON(head); err == nil {
		list, _ = s.parser.typeIn(converted)
	}
	head.role = listEnd
	return s.yamlItems(indent, listed(list))
}

func (s *scanner) yamlItems(indent int, kind Type) (err error) {
	startsEntry := func() bool {
		line := s.peekLine()
		return indentOf(line) == indent && isEntry(line[indent:])
	}
	for startsEntry() {
		item := s.chunk(s.line, nil, listItem)
		if s.scratch, err = s.yamlEntry(s.scratch[:0], indent); err != nil {
			return err
		}
		if definesAnchor(s.scratch) {
			// Later entries may refer to it, so the rest stays one sequence.
			for startsEntry() {
				if s.scratch, err = s.yamlEntry(s.scratch, indent); err != nil {
					return err
				}
			}
		} else {
			s.scratch[indent] = ' '
		}
		item.data, item.isYAML, item.listed = s.scratch, true, kind
		if err := s.emit(item); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) yamlEntry(to []byte, indent int) ([]byte, error) {
	to, err := s.takeLine(to, s.peekLine(), 0)
	for err == nil {
		line := s.peekLine()
		if n := indentOf(line); n <= indent && !isBlank(line[n:]) && !isChatter(line) {
			break
		}
		to, err = s.takeYAML(to, line, 0)
	}
	return to, err
}

// flowDocument emits a document in braces, such as kubectl's -o kyaml.
func (s *scanner) flowDocument() (err error) {
	c := s.chunk(s.line, nil, wholeDocument)
	c.isYAML = true
	for line := s.peekLine(); len(line) > 0 && !isMarker(line); line = s.peekLine() {
		last := line[0] == '}' && len(bytes.TrimSpace(line)) == 1
		if c.data, err = s.takeYAML(c.data, line, 0); err != nil {
			return err
		}
		if last {
			break
		}
	}
	return s.emit(c)
}

// definesAnchor parses only when it sees something like one, as scripts also hold ampersands.
func definesAnchor(data []byte) bool {
	for rest := data; ; {
		i := bytes.Index(rest, []byte("&"))
		if i < 0 || i+1 == len(rest) {
			return false
		}
		if i > 0 && bytes.ContainsAny(rest[i-1:i], " [{,") && rest[i+1] > '&' {
			root, err := parseYAML(data)
			return err == nil && hasAnchor(root)
		}
		rest = rest[i+1:]
	}
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}
