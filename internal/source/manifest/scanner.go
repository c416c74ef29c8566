package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
)

const windowBytes = 256 << 10

// scanner cuts one stream of UTF-8 text after another into chunks.
type scanner struct {
	emit  func(*chunk) error // It copies the chunk's data.
	total int64              // bytes read from all streams

	file     string
	fallback Type
	in       io.Reader
	err      error // what ended the stream
	line     int
	buffer   []byte
	window   []byte // the unread part of buffer
	scratch  []byte
	parser   parser
}

func (s *scanner) scan(file string, fallback Type, in io.Reader) error {
	if s.buffer == nil {
		s.buffer = make([]byte, windowBytes)
	}
	s.file, s.fallback, s.in, s.err, s.line, s.window = file, fallback, in, nil, 1, nil
	err := s.documents()
	if s.err != nil && !errors.Is(s.err, io.EOF) {
		// A failed read also looks like truncated data.
		return fileError(file, s.err)
	}
	return err
}

var (
	jsonStart = regexp.MustCompile(`^\s*(\{\s*("|\}|$)|\[\s*(\{\s*("|\})|\]|"|$))`)
	flowStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*(#|'|[A-Za-z]+:)`)
	yamlStart = regexp.MustCompile(`^(- +)?["']?[a-z][\w./-]*["']?:(\s|$)|^ +(- +)?(apiVersion|kind):\s|^-\s*$`)
	// chatter is what a terminal or 2>&1 mixes into kubectl's output.
	chatter = regexp.MustCompile(`^(?:(?i:warning|error|note|info):\s|Error from server|[EWIF]\d{4} \d|No resources found|Unable to connect|` +
		"```|Script (started|done)|\x1b|" + `PS [A-Z/]|[A-Z]:\\|[➜❯λ]|(\(\S+\) )?(\[[^\]]*\]|\S*) ?[$%#>](\s|$)|\S+@\S+.*[$%#](\s|$))`)
)

// documents passes over everything that does not start like JSON or YAML.
func (s *scanner) documents() (err error) {
	afterJSON := false
	for skipped := 0; err == nil; skipped++ {
		ahead, line := s.lookAhead()
		text := bytes.TrimSpace(line)
		switch {
		case len(line) == 0:
			return nil
		case skipped > MaxSkipped:
			return s.fault(fmt.Errorf("%w: %d lines in a row are neither YAML nor JSON", ErrLimit, MaxSkipped))
		case len(text) == 0, text[0] == '#':
			err = s.skipLine()
		case bytes.HasPrefix(line, []byte(byteOrderMark)):
			s.advance(len(byteOrderMark))
		case isMarker(line):
			s.advance(len(line) - len(bytes.TrimLeft(line[3:], " \t")))
		case bytes.HasPrefix(line, []byte(logsStart)):
			err = s.skipLogs()
		case opens(text, ahead, jsonStart):
			err, afterJSON, skipped = s.jsonDocument(), true, 0
		case opens(text, ahead, flowStart):
			err, afterJSON, skipped = s.flowDocument(), false, 0
		case afterJSON && bytes.ContainsAny(text[:1], `,:]}"`):
			err = s.malformed(text[0], "after the end of the document")
		case startsYAML(line):
			err, afterJSON, skipped = s.yamlDocument(), false, 0
		default:
			err, afterJSON = s.skipLine(), false
		}
	}
	return err
}

// lookAhead returns the next line, and enough text from its start to tell a format by.
func (s *scanner) lookAhead() (ahead, line []byte) {
	n := len(s.peek(1024))
	line = s.peekLine()
	return s.window[:n], line
}

func opens(text, ahead []byte, start *regexp.Regexp) bool {
	return (text[0] == '{' || text[0] == '[') && start.Match(ahead)
}

func startsYAML(line []byte) bool {
	line = line[:min(len(line), 256)]
	return bytes.HasPrefix(line, []byte("apiVersion: ")) || yamlStart.Match(line) && !chatter.Match(line)
}

// isMarker recognises the lines that start and end a YAML document.
func isMarker(line []byte) bool {
	return len(line) >= 3 && (string(line[:3]) == "---" || string(line[:3]) == "...") && (len(line) == 3 || line[3] <= ' ')
}

// `kubectl cluster-info dump` prints containers' logs between its lists.
const (
	logsStart = "==== START logs for "
	logsEnd   = "==== END logs for "
)

func (s *scanner) skipLogs() error {
	for {
		line := s.peekLine()
		last := len(line) == 0 || bytes.Contains(line, []byte(logsEnd))
		if err := s.skipLine(); err != nil || last {
			return err
		}
	}
}

// fill reads more, and reports false if the stream has ended or the window is full.
func (s *scanner) fill() bool {
	kept := copy(s.buffer, s.window)
	s.window = s.buffer[:kept]
	for s.err == nil && kept < len(s.buffer) {
		var n int
		if n, s.err = s.in.Read(s.buffer[kept:]); n > 0 {
			s.window, s.total = s.buffer[:kept+n], s.total+int64(n)
			return true
		}
	}
	return false
}

func (s *scanner) peek(n int) []byte {
	for more := true; more && len(s.window) < n; {
		more = s.fill()
	}
	return s.window[:min(n, len(s.window))]
}

// peekLine returns the next line with its newline, or as much of it as the window
// holds. It is empty at the end, and valid until the next read.
func (s *scanner) peekLine() []byte {
	for searched := 0; ; {
		if i := bytes.IndexByte(s.window[searched:], '\n'); i >= 0 {
			return s.window[:searched+i+1]
		}
		if searched = len(s.window); !s.fill() {
			return s.window
		}
	}
}

func (s *scanner) advance(n int) {
	s.line += bytes.Count(s.window[:n], []byte("\n"))
	s.window = s.window[n:]
}

// takeLine appends what peekLine just returned, and the rest of a long line.
func (s *scanner) takeLine(to, line []byte, indent int) ([]byte, error) {
	for len(line) > 0 {
		s.window = s.window[len(line):]
		if to = append(to, line[indent:]...); len(to) > MaxDocument {
			return nil, s.fault(errTooLarge)
		}
		if line[len(line)-1] == '\n' {
			s.line++
			break
		}
		line, indent = s.peekLine(), 0
	}
	return to, nil
}

func (s *scanner) skipLine() (err error) {
	s.scratch, err = s.takeLine(s.scratch[:0], s.peekLine(), 0)
	return err
}

func (s *scanner) fault(err error) error { return &Error{s.file, s.line, err} }

func (s *scanner) chunk(line int, data []byte, role role) *chunk {
	return &chunk{file: s.file, line: line, data: data, role: role, fallback: s.fallback}
}
