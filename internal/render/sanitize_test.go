package render_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/render"
)

const hostile = "a\x1b[2J\x1b]0;title\a\u009b\x7f\u202e\u2066\U000e0041\r\n# [link](http://x) <img src=x> ``` | *b*"

func hostileReport() v1alpha1.Report {
	report := v1alpha1.NewReport(time.Unix(0, 0))
	h, list := hostile, []string{hostile}
	report.Missing, report.Notes = list, list
	report.Findings = []v1alpha1.Finding{{
		Cause: v1alpha1.CauseUnknown, Claim: h, Volume: h, Driver: h, Disk: h, Culprit: h, Summary: h,
		HolderNode: h, HolderMachine: h, HolderPods: list, WaitingPods: list,
		Views:    []v1alpha1.View{{Party: "pod", Believes: h}, {Party: "node", Believes: h}},
		Timeline: []v1alpha1.Moment{{What: h}},
		Evidence: []v1alpha1.Evidence{{Source: h, Fact: h}},
		Remedy:   v1alpha1.Remedy{Summary: h, Commands: list, Avoid: list},
	}}
	return report
}

func TestNoFormatPassesControlCharactersOn(t *testing.T) {
	for _, name := range render.FormatNames() {
		o := render.Options{Examined: hostile}
		if err := o.Format.Set(name); err != nil {
			t.Fatal(err)
		}
		var candidates strings.Builder
		if err := render.Candidates(&candidates, hostileReport(), o); err != nil {
			t.Fatal(err)
		}
		out := rendered(t, hostileReport(), o) + candidates.String()
		if i := strings.IndexFunc(out, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }); i >= 0 {
			t.Errorf("%s passes on %q", name, out[i:min(i+10, len(out))])
		}
	}
}

func TestJSONLosesNothing(t *testing.T) {
	var report v1alpha1.Report
	if err := json.Unmarshal([]byte(rendered(t, hostileReport(), render.Options{Format: render.JSON})), &report); err != nil {
		t.Fatal(err)
	}
	if got := report.Findings[0].Summary; got != hostile {
		t.Errorf("got %q", got)
	}
}

func TestMarkdownGainsNoMarkup(t *testing.T) {
	out := rendered(t, hostileReport(), render.Options{Format: render.Markdown})
	before, rest, opened := strings.Cut(out, "\n``````sh\n")
	_, after, closed := strings.Cut(rest, "\n``````\n")
	if !opened || !closed {
		t.Fatalf("the commands could close their fence:\n%s", out)
	}
	for _, markup := range []string{" [link]", " <img", " ```", " *b*", "\n# [", "http://"} {
		if strings.Contains(before+after, markup) {
			t.Errorf("%q survives:\n%s", markup, out)
		}
	}
}

func TestSanitize(t *testing.T) {
	for text, want := range map[string]string{
		"café ボリューム":     "café ボリューム",
		"a\nb\tc":        "a b c",
		"\x1b[31m\u202e": `\x1b[31m\u202e`,
		"bad \xff byte":  "bad \ufffd byte",
	} {
		if got := render.Sanitize(text); got != want {
			t.Errorf("Sanitize(%q) = %q, want %q", text, got, want)
		}
	}
}
