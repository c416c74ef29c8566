package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// sniffBytes is how much of a file is looked at to tell what it is.
const sniffBytes = 16 << 10

// walker opens paths and hands the text in them to the scanner.
type walker struct {
	options Options
	stopped func() error
	scanner scanner
	budget  budget
	spare   []*bufio.Reader
}

// entry is a stream and what is known about it.
type entry struct {
	name string
	// found is set when nobody named it, so it may well be something else.
	found   bool
	nesting int
}

func (w *walker) paths(paths []string, stdin io.Reader) error {
	for _, name := range paths {
		if err := w.path(name, stdin); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) path(name string, stdin io.Reader) error {
	if name == "-" {
		if stdin == nil {
			return fileError(Stdin, errors.New("there is none to read"))
		}
		return w.open(entry{name: Stdin}, stdin)
	}
	info, err := os.Stat(name)
	if err != nil {
		return fileError(name, err)
	}
	if info.IsDir() {
		return w.folder(name)
	}
	return w.file(entry{name: name})
}

// folder follows links to files, but not to folders, which may form a loop.
func (w *walker) folder(folder string) error {
	children, err := os.ReadDir(folder)
	if err != nil {
		return fileError(folder, err)
	}
	for _, child := range children {
		name := filepath.Join(folder, child.Name())
		switch {
		case isHidden(child.Name()):
		case child.IsDir():
			err = w.folder(name)
		case isRegular(name, child) && w.wants(name):
			err = w.file(entry{name: name, found: true})
		}
		if err != nil {
			return err
		}
	}
	return w.stopped()
}

func isRegular(name string, child fs.DirEntry) bool {
	if child.Type()&fs.ModeSymlink == 0 {
		return child.Type().IsRegular()
	}
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func isHidden(name string) bool {
	return name == "__MACOSX" || strings.HasPrefix(name, ".") && name != "." && name != ".."
}

// Uncompressed returns a file's name without the extension that gzip or bzip2 added.
func Uncompressed(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".bz2")
}

func (w *walker) wants(name string) bool {
	name = filepath.ToSlash(name)
	base := path.Base(Uncompressed(strings.ToLower(name)))
	switch path.Ext(base) {
	case ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".kyaml", ".tar", ".tgz", ".tbz2", ".zip", ".txt", ".out", "":
		return base != "logs.txt" && (w.options.Skip == nil || !w.options.Skip(name))
	}
	return false
}

func (w *walker) file(e entry) error {
	file, err := os.Open(e.name)
	if err != nil {
		return fileError(e.name, err)
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return w.open(e, file)
}

// open starts on a stream that nothing else contains.
func (w *walker) open(e entry, in io.Reader) error {
	w.budget = budget{stopped: w.stopped}
	file, _ := in.(*os.File)
	return w.stream(e, w.budget.packed(in), file)
}

// stream tells formats apart by content, since names lie. The file is set if in reads it directly.
func (w *walker) stream(e entry, in io.Reader, file *os.File) error {
	buffered := w.buffer(in)
	defer func() { w.spare = append(w.spare, buffered) }()
	head, err := buffered.Peek(sniffBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return fileError(e.name, err)
	}
	if packing := packingOf(head); packing != unpacked {
		return fileError(e.name, w.unpack(packing, e, buffered, file))
	}
	var fallback Type
	if w.options.TypeOf != nil {
		fallback = w.options.TypeOf(filepath.ToSlash(e.name))
	}
	if e.found && fallback.Kind == "" && !looksLikeObjects(e.name, head) {
		return nil
	}
	return w.scanner.scan(e.name, fallback, asUTF8(head, buffered))
}

func (w *walker) buffer(in io.Reader) *bufio.Reader {
	if len(w.spare) == 0 {
		return bufio.NewReaderSize(in, sniffBytes)
	}
	buffered := w.spare[len(w.spare)-1]
	w.spare = w.spare[:len(w.spare)-1]
	buffered.Reset(in)
	return buffered
}

var savedOutput = regexp.MustCompile(`(?m)^\W{0,3}(apiVersion: \S+\r?\n(kind|items):|\{\s*"(apiVersion|kind)": ?")`)

// looksLikeObjects keeps a folder's other files, sound or not, out of the way.
func looksLikeObjects(name string, head []byte) bool {
	if bytes.IndexByte(head, 0) >= 0 {
		head = bytes.ReplaceAll(head, []byte{0}, nil) // Enough to look into UTF-16.
	}
	switch path.Ext(Uncompressed(strings.ToLower(name))) {
	case ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".kyaml":
		return bytes.Contains(head, []byte("apiVersion")) || bytes.Contains(head, []byte("kind")) || bytes.Contains(head, []byte("metadata"))
	}
	return savedOutput.Match(head[:min(len(head), 1024)])
}
