package manifest

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// scalarValue converts the value that starts with text, within a collection at
// the indent, and moves past its last line.
func (p *blockParser) scalarValue(text []byte, indent int) bool {
	switch {
	case string(text) == "{}", string(text) == "[]":
		p.out = append(p.out, text...)
		p.next()
		return true
	case string(text) == "|", string(text) == "|-":
		return p.literal(indent, len(text) == 1)
	case text[0] == '"', text[0] == '\'':
		return p.quoted(text[1:], text[0], indent)
	case isIndicator(text[0]) && (text[0] != '-' || isEntry(text)):
		return false
	}
	return p.plain(text, indent)
}

func (p *blockParser) plain(text []byte, indent int) bool {
	p.scalar = p.scalar[:0]
	for {
		text = trimEnd(text)
		for i, c := range text {
			if c == ':' && (i+1 == len(text) || text[i+1] == ' ') || c == '#' && (i == 0 || text[i-1] == ' ') {
				return false
			}
		}
		p.scalar = append(p.scalar, text...)
		if p.next(); p.indent <= indent {
			p.out = appendPlain(p.out, p.scalar)
			return true
		}
		if p.gap {
			return false
		}
		text, p.scalar = p.text, append(p.scalar, ' ')
	}
}

func trimEnd(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] == ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// appendPlain leaves it to the library to decide about anything that might be a number.
func appendPlain(out, text []byte) []byte {
	if first := text[0]; first > '9' {
		if len(text) <= len("false") {
			if literal := keyword(string(text)); literal != "" {
				return append(out, literal...)
			}
		}
		return appendASCII(out, text)
	}
	digits := 0
	for _, c := range text {
		if '0' <= c && c <= '9' {
			digits++
		}
	}
	switch {
	case digits == len(text) && digits < 16 && (text[0] != '0' || digits == 1):
		return append(out, text...)
	case text[0] == '/', bytes.Count(text, []byte("-")) > 3, bytes.Count(text, []byte(".")) > 1:
		return appendASCII(out, text) // A path, a UID or an address.
	}
	return appendScalar(out, &yaml.Node{Kind: yaml.ScalarNode, Value: string(text)})
}

// appendASCII quotes text that has no control characters.
func appendASCII(out, text []byte) []byte {
	for _, c := range text {
		if c == '"' || c == '\\' {
			return appendString(out, text)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

func (p *blockParser) quoted(text []byte, quote byte, indent int) bool {
	p.scalar = p.scalar[:0]
	for {
		after, closed, ok := p.unquote(trimEnd(text), quote)
		if p.next(); !ok || len(after) > 0 {
			return false
		}
		if closed {
			p.out = appendString(p.out, p.scalar)
			return true
		}
		if p.gap || p.indent <= indent {
			return false
		}
		text, p.scalar = p.text, append(p.scalar, ' ')
	}
}

// unquote adds one line of a quoted scalar, and returns what follows its closing quote.
func (p *blockParser) unquote(text []byte, quote byte) (after []byte, closed, ok bool) {
	for i := 0; i < len(text); i++ {
		c, following := text[i], byte(0)
		if i+1 < len(text) {
			following = text[i+1]
		}
		switch {
		case c == '\'' && quote == c && following == c:
			i++
		case c == quote:
			return text[i+1:], true, true
		case c == '\\' && quote == '"':
			which := bytes.IndexByte([]byte(`"\ nt`), following)
			if which < 0 {
				return nil, false, false
			}
			c = "\"\\ \n\t"[which]
			i++
		}
		p.scalar = append(p.scalar, c)
	}
	return nil, false, true
}

func (p *blockParser) literal(indent int, keepNewline bool) bool {
	margin := indentOf(p.rest)
	if margin <= indent || margin == len(p.rest) || p.rest[margin] < ' ' {
		return false
	}
	p.scalar = p.scalar[:0]
	for len(p.rest) > 0 {
		if n := indentOf(p.rest); n < margin && n < len(p.rest) && p.rest[n] > ' ' {
			break
		}
		line, ended := p.rawLine()
		if !ended {
			return false
		}
		p.scalar = append(append(p.scalar, line[min(margin, len(line)):]...), '\n')
	}
	if p.scalar = bytes.TrimRight(p.scalar, "\n"); keepNewline {
		p.scalar = append(p.scalar, '\n')
	}
	p.out = appendString(p.out, p.scalar)
	p.next()
	return true
}
