package manifest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	for _, form := range forms() {
		if len(form.text) < 1000 {
			f.Add(form.text)
		}
	}
	members := map[string]string{"a.yaml": listYAML}
	f.Add(asGzip(f, asTar(f, members)))
	f.Add(asZip(f, members))
	f.Fuzz(func(t *testing.T, text string) {
		err := Each(t.Context(), []string{"-"}, strings.NewReader(text), Options{}, func(o *Object) error {
			if o.LineOf("metadata") < 1 || checkJSON("", 1, o.JSON) != nil {
				t.Errorf("line %d: %q", o.LineOf("metadata"), o.JSON)
			}
			return nil
		})
		if placed := new(Error); err != nil && !errors.As(err, &placed) {
			t.Errorf("an error with no file: %v", err)
		}
	})
}

func agrees(t *testing.T, data []byte) (converted bool) {
	t.Helper()
	got, converted := new(blockParser).convert(data)
	if !converted {
		return false
	}
	if want, err := convertYAML(data); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%q\ngives   %s\nlibrary %s, %v", data, got, want, err)
	}
	return true
}

func FuzzBlockAgreesWithLibrary(f *testing.F) {
	for _, seed := range []string{
		podYAML, "a:\n- b\n- c: d\n  e:\n  - 1\n  f: {}\ng: []\n", "a: one\n  two\n# c\nb: 'it''s\n  so'\r\nc: \"\\\"\\n\\ x\"\n",
		"a: |\n  x\n\n   y\nb: |-\n  z\nc:\n", "a: 007\nb: 1.5e3\nc: -1\nd: 0x1f\ne: 10.0.0.1\nf: no\ng: ~\nh: 2026-01-05\ni: 1-2-3-4-5\n",
		"k:{\"a\":1}:\n  .: {}\n", "- a\n  - b\n-   c: 1\n    d: --x\n", "a: b: c\n", "a: 1\n b: 2\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) { agrees(t, data) })
}

func TestBlockParserReadsWhatKubectlPrints(t *testing.T) {
	paths, _ := filepath.Glob("../../../testdata/cases/*/cluster.yaml")
	converted := 0
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		if agrees(t, data) {
			converted++
		}
	}
	if converted == 0 || converted < len(paths)*9/10 {
		t.Errorf("only %d of %d recordings took the fast path", converted, len(paths))
	}
}
