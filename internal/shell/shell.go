// Package shell spells commands so that a person can paste them safely,
// whatever the names in them hold.
package shell

import (
	"strings"
	"unicode"
)

// Quote returns the text as one word of a POSIX shell. Characters that a terminal
// would act on or hide become question marks.
func Quote(word string) string {
	if word != "" && !strings.ContainsFunc(word, special) {
		return word
	}
	word = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, word)
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Operand keeps a name from passing for an option: a dash at its start becomes a
// question mark. No real object or disk has such a name.
func Operand(name string) string {
	if rest, dashed := strings.CutPrefix(name, "-"); dashed {
		return "?" + rest
	}
	return name
}

// Command quotes each word and joins them into a command line.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

func special(r rune) bool {
	plain := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	return !plain && !strings.ContainsRune("-_./:=,@+%", r)
}
