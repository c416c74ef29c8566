package render

import (
	"fmt"
	"strings"
	"unicode"
)

// Sanitize makes foreign text safe to print on one line. Line breaks and tabs
// become spaces. Other control characters, and invisible ones such as bidi
// overrides, become visible escapes.
func Sanitize(text string) string {
	return replaceUnsafe(text, func(r rune) string {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			return " "
		case r < 0x80:
			return fmt.Sprintf(`\x%02x`, r)
		case r > 0xffff:
			return fmt.Sprintf(`\U%08x`, r)
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

// SanitizeLines is Sanitize for text that keeps its line breaks, such as an error.
func SanitizeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Sanitize(strings.TrimSuffix(line, "\r"))
	}
	return strings.Join(lines, "\n")
}

// EscapeMarkdown makes foreign text safe in a Markdown paragraph, list item or table cell.
func EscapeMarkdown(text string) string {
	text = strings.TrimSpace(Sanitize(text))
	// A list marker is markup only at the start.
	marker := len(text) - len(strings.TrimLeft(text, "0123456789"))
	var b strings.Builder
	for i, r := range text {
		special := strings.ContainsRune("\\`*_[]<>|#~&@$", r) ||
			i == marker && strings.ContainsRune("-+=.)", r) ||
			strings.HasPrefix(text[i:], "://") || r == '.' && strings.HasSuffix(text[:i], "www")
		if special {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

// replaceUnsafe also turns invalid UTF-8 into the replacement character.
func replaceUnsafe(text string, replacement func(rune) string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		if r >= ' ' && r <= '~' || !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Noncharacter_Code_Point) {
			b.WriteRune(r)
		} else {
			b.WriteString(replacement(r))
		}
	}
	return b.String()
}
