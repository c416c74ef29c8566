package cluster

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"sigs.k8s.io/yaml"
)

// yamlWriter prints what kubectl's YAML library would, which takes minutes over a
// full-size cluster. It asks the library only about strings that may need quotes.
type yamlWriter struct {
	in     jsontext.Decoder
	out    []byte
	quoted map[string][]byte
	// folds is set once a line is so long that the library would break it.
	folds bool
	err   error
}

// entry converts a JSON object with sorted keys to an entry of a list.
func (w *yamlWriter) entry(object []byte) ([]byte, error) {
	w.in.Reset(bytes.NewBuffer(object))
	w.out, w.folds = append(w.out[:0], '-'), false
	if w.value(2, true); w.folds {
		return yaml.JSONToYAML(slices.Concat([]byte("["), object, []byte("]")))
	}
	return w.out, w.err
}

func (w *yamlWriter) token() string {
	token, err := w.in.ReadToken()
	if err != nil {
		w.err = err
		return ""
	}
	return token.String()
}

// value continues a line that ends in "key:", or in "-" if afterDash is set.
func (w *yamlWriter) value(indent int, afterDash bool) {
	kind, text := w.in.PeekKind(), w.token()
	if kind != '{' && kind != '[' {
		w.scalar(text, kind == '"')
		return
	}
	closing, first := kind+2, true
	for ; w.err == nil && w.in.PeekKind() != closing; first = false {
		margin := strings.Repeat(" ", indent)
		if first && afterDash {
			margin = " "
		} else if first {
			margin = "\n" + margin
		}
		if kind == '{' {
			w.out = append(w.out, margin+w.token()+":"...)
			w.value(indent+2, false)
		} else {
			w.out = append(w.out, margin[:len(margin)-2]+"-"...)
			w.value(indent, true)
		}
	}
	if end := w.token(); first {
		w.scalar(text+end, false)
	}
}

var plainWord = regexp.MustCompile(`^[0-9a-z]+[-/][-/.0-9a-z]{6,}$`)

func (w *yamlWriter) scalar(text string, isString bool) {
	column := len(w.out) - bytes.LastIndexByte(w.out, '\n')
	w.folds = w.folds || strings.Contains(text, " ") && column+len(text) > 78
	w.out = append(w.out, ' ')
	if !isString || w.quoted[text] == nil && plainWord.MatchString(text) {
		w.out = append(append(w.out, text...), '\n')
		return
	}
	if w.quoted[text] == nil && w.err == nil {
		w.quoted[text], w.err = yaml.Marshal(text)
	}
	w.out = append(w.out, w.quoted[text]...)
}
