package render

import (
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"unmoor.io/unmoor/api/v1alpha1"
)

// Lint writes lint's findings as text, or as data if that is the format.
func Lint(w io.Writer, report v1alpha1.Report, o Options) error {
	if o.Format.IsData() {
		return Data(w, o.Format, report)
	}
	p := newPage(o)
	problems := 0
	for _, f := range report.Findings {
		style, label := yellow, "note"
		if f.Outlook == v1alpha1.NeedsAction {
			style, label = red, "problem"
			problems++
		}
		p.lines = append(p.lines, p.paint(bold, Sanitize(placeOf(f)))+": "+p.paint(style, string(f.Cause)))
		p.section(style, "  "+label)
		p.text(plain, f.Summary)
		p.section(green, "  fix")
		p.text(plain, f.Remedy.Summary)
		for _, command := range f.Remedy.Commands {
			p.command(command)
		}
		if f.Patch != "" && len(f.Remedy.Commands) == 0 {
			p.section(faint, "  patch")
			p.add(p.paint(cyan, Sanitize(f.Patch)))
		}
		p.gap()
	}
	for _, note := range report.Notes {
		p.paragraph(yellow, note)
	}
	if len(report.Missing) > 0 {
		p.paragraph(yellow, "Could not read "+strings.Join(report.Missing, ", ")+", so some rules were not applied.")
	}
	style, tally := bold, Count(problems, "problem")
	if problems == 0 {
		style, tally = green, "No problems"
	}
	if notes := len(report.Findings) - problems; notes > 0 {
		tally += " and " + Count(notes, "note")
	}
	p.paragraph(style, tally+" in "+o.Examined+".")
	return write(w, p.String())
}

// placeOf is file:line, as editors read it, or else the object.
func placeOf(f v1alpha1.Finding) string {
	if f.File == "" {
		return f.Object
	}
	return f.File + ":" + strconv.Itoa(f.Line)
}

// lintMessage is a finding in one piece, for tools that show it beside the code.
func lintMessage(f v1alpha1.Finding) string {
	message := Sanitize(f.Summary) + "\n" + Sanitize(f.Remedy.Summary)
	if f.Patch != "" {
		message += "\nPatch: " + Sanitize(f.Patch)
	}
	return message
}

// GitHubAnnotations writes lint's findings as workflow commands of GitHub Actions.
func GitHubAnnotations(w io.Writer, report v1alpha1.Report) error {
	data := strings.NewReplacer("%", "%25", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	var out strings.Builder
	for _, f := range report.Findings {
		level, place := "notice", ""
		if f.Outlook == v1alpha1.NeedsAction {
			level = "error"
		}
		if f.File != "" {
			place = fmt.Sprintf("file=%s,line=%d,", property.Replace(Sanitize(filepath.ToSlash(filepath.Clean(f.File)))), f.Line)
		}
		fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", level, place, f.Cause, data.Replace(lintMessage(f)))
	}
	for _, note := range report.Notes {
		fmt.Fprintf(&out, "::notice::%s\n", data.Replace(Sanitize(note)))
	}
	return write(w, out.String())
}
