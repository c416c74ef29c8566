package manifest

import "bytes"

// blockParser converts the plain block style that kubectl prints and most people
// write, many times faster than the YAML library. It gives up on anything else
// (anchors, tags, flow collections, tabs, errors), and the library takes over.
// FuzzBlockAgreesWithLibrary holds it to the library's results.
type blockParser struct {
	rest []byte // after the current line
	// text is the current line without its indentation. Indent is -1 past the end.
	text   []byte
	indent int
	gap    bool // blank lines or comments came before the current line
	out    []byte
	scalar []byte
}

// convert returns JSON that is valid until the next call, or false if it gave up.
func (p *blockParser) convert(data []byte) ([]byte, bool) {
	if !isPlainASCII(data) {
		return nil, false
	}
	p.rest, p.out = data, p.out[:0]
	p.next()
	if p.indent < 0 || !p.collection(0) || p.indent >= 0 {
		return nil, false
	}
	return p.out, true
}

func isPlainASCII(data []byte) bool {
	for i, c := range data {
		if c-' ' > '~'-' ' && c != '\n' && (c != '\r' || i+1 == len(data) || data[i+1] != '\n') {
			return false
		}
	}
	return true
}

// rawLine takes the next line without its ending, and reports whether it had one.
func (p *blockParser) rawLine() (line []byte, ended bool) {
	end := bytes.IndexByte(p.rest, '\n')
	if end < 0 {
		line, p.rest = p.rest, nil
		return line, false
	}
	line, p.rest = p.rest[:end], p.rest[end+1:]
	if end > 0 && line[end-1] == '\r' {
		line = line[:end-1]
	}
	return line, true
}

// next moves to the next line that holds data.
func (p *blockParser) next() {
	for p.gap = false; len(p.rest) > 0; p.gap = true {
		line, _ := p.rawLine()
		if p.indent = indentOf(line); p.indent < len(line) && line[p.indent] != '#' {
			p.text = line[p.indent:]
			return
		}
	}
	p.text, p.indent = nil, -1
}

func (p *blockParser) collection(depth int) bool {
	switch {
	case depth > MaxDepth/2:
		return false
	case isEntry(p.text):
		return p.sequence(depth)
	}
	return p.mapping(depth)
}

func (p *blockParser) mapping(depth int) bool {
	indent, before := p.indent, byte('{')
	for ; p.indent == indent; before = ',' {
		key, value, found := cutKey(p.text)
		if !found {
			return false
		}
		p.out = append(appendASCII(append(p.out, before), key), ':')
		if !p.mappedValue(value, indent, depth) {
			return false
		}
	}
	p.out = append(p.out, '}')
	return p.indent < indent
}

func (p *blockParser) mappedValue(value []byte, indent, depth int) bool {
	if len(value) > 0 && value[0] != '#' {
		return p.scalarValue(value, indent)
	}
	if p.next(); p.indent > indent || p.indent == indent && isEntry(p.text) {
		return p.collection(depth + 1)
	}
	p.out = append(p.out, "null"...)
	return true
}

func (p *blockParser) sequence(depth int) bool {
	indent, before := p.indent, byte('[')
	for ; p.indent == indent && isEntry(p.text); before = ',' {
		p.out = append(p.out, before)
		offset := 1 + indentOf(p.text[1:])
		value := p.text[offset:]
		if _, _, isMapping := cutKey(value); isMapping {
			p.text, p.indent = value, indent+offset
			if !p.collection(depth + 1) {
				return false
			}
		} else if len(value) == 0 || !p.scalarValue(value, indent) {
			return false
		}
	}
	p.out = append(p.out, ']')
	return p.indent <= indent
}

// cutKey splits "key: value" if the key is unquoted.
func cutKey(text []byte) (key, value []byte, found bool) {
	const longestKey = 1000
	if len(text) == 0 || isIndicator(text[0]) || text[0] == '<' || isMarker(text) {
		return nil, nil, false
	}
	for i, c := range text[:min(len(text), longestKey)] {
		if c == ' ' {
			break
		}
		if c == ':' && (i+1 == len(text) || text[i+1] == ' ') {
			return text[:i], text[i+1+indentOf(text[i+1:]):], true
		}
	}
	return nil, nil, false
}

func isIndicator(c byte) bool {
	switch c {
	case '-', '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '"', '%', '@', '`':
		return true
	}
	return false
}
