package explain

import (
	"slices"
	"strings"

	api "unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/docs"
)

// Page returns a cause's page, in Markdown.
func Page(cause api.Cause) (string, bool) {
	if !slices.Contains(api.Causes(), cause) {
		return "", false
	}
	page, err := docs.Causes.ReadFile("causes/" + string(cause) + ".md")
	// A checkout on Windows may have changed the line ends.
	return strings.ReplaceAll(string(page), "\r\n", "\n"), err == nil
}

// paragraphUnder returns the first paragraph after a heading, without its markup.
func paragraphUnder(page, heading string) string {
	_, rest, _ := strings.Cut(page, heading+"\n\n")
	paragraph, _, _ := strings.Cut(rest, "\n\n")
	return strings.ReplaceAll(strings.TrimSpace(paragraph), "`", "")
}

// gist takes a finding's words from the cause's page.
func gist(cause api.Cause) (summary string, remedy api.Remedy) {
	page, _ := Page(cause)
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	remedy.Summary = oneLine(paragraphUnder(page, "## What to do"))
	for item := range strings.SplitSeq(strings.TrimPrefix(paragraphUnder(page, "## What not to do"), "- "), "\n- ") {
		remedy.Avoid = append(remedy.Avoid, oneLine(item))
	}
	return oneLine(paragraphUnder(page, "# "+string(cause))), remedy
}
