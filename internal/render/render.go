// Package render writes reports for people and for programs. Whatever came from
// a cluster or a file stays text: it cannot drive a terminal or add markup.
package render

import (
	"fmt"
	"io"
	"strings"

	"unmoor.io/unmoor/api/v1alpha1"
)

// Format is an output format. It is a flag's value; the zero value is text.
type Format string

// The formats. Wide is text with nothing left out.
const (
	Text     Format = ""
	Wide     Format = "wide"
	JSON     Format = "json"
	YAML     Format = "yaml"
	Markdown Format = "markdown"
)

// FormatNames lists the formats as a user types them.
func FormatNames() []string { return []string{"text", "wide", "json", "yaml", "markdown"} }

// Set reads a format's name.
func (f *Format) Set(name string) error {
	switch format := Format(strings.ToLower(name)); format {
	case "text":
		*f = Text
	case "md":
		*f = Markdown
	case Wide, JSON, YAML, Markdown:
		*f = format
	default:
		return fmt.Errorf("use one of %s", strings.Join(FormatNames(), ", "))
	}
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (f *Format) Type() string { return "format" }

// IsData reports whether the format is meant for programs.
func (f *Format) IsData() bool { return *f == JSON || *f == YAML }

// Options describes the destination, and the question that a report answers.
type Options struct {
	Format Format
	// Width and Height are the terminal's, or 0.
	Width, Height int
	Color         bool
	// Program is how the user runs unmoor, such as "kubectl unmoor".
	Program string
	// Examined says what was looked at, such as "12 pods and 3 claims in namespace shop".
	Examined string
	// WhyMissing says why some kinds were not read, such as "forbidden".
	WhyMissing string
}

func (o Options) program() string {
	if o.Program == "" {
		return "unmoor"
	}
	return o.Program
}

// Report writes a diagnosis.
func Report(w io.Writer, report v1alpha1.Report, o Options) error {
	switch o.Format {
	case JSON, YAML:
		return Data(w, o.Format, report)
	case Markdown:
		return write(w, markdownReport(report, o))
	default:
		return write(w, textReport(report, o))
	}
}

func write(w io.Writer, text string) error {
	if _, err := io.WriteString(w, text); err != nil {
		return fmt.Errorf("writing the output: %w", err)
	}
	return nil
}
