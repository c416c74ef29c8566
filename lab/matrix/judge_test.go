package matrix

import (
	"strings"
	"testing"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
)

func TestTableJudgesEverySample(t *testing.T) {
	start := time.Unix(1000, 0)
	quiet := Sample{After: time.Second}
	clears := Sample{2 * time.Second, v1alpha1.Finding{Cause: "handover", Outlook: v1alpha1.ClearsByItself, ClearsBy: start.Add(90 * time.Second)}}
	stuck := Sample{40 * time.Second, v1alpha1.Finding{Cause: "node-down", Outlook: v1alpha1.NeedsAction}}
	for _, test := range []struct {
		recovered time.Duration
		samples   []Sample
		want      string
	}{
		{12 * time.Second, []Sample{quiet, clears, clears}, "| 12 s | `handover`, clears-by-itself, from 2 s | yes |"},
		{12 * time.Second, []Sample{quiet}, "| nothing stuck | yes |"},
		{0, []Sample{quiet, stuck}, "| **not in 13 min** | `node-down`, needs-action, from 40 s | yes |"},
		{12 * time.Second, nil, "never asked"},
		{50 * time.Second, []Sample{stuck, clears}, "at 40 s it said node-down, needs-action"},
		{100 * time.Second, []Sample{clears}, "promised an end by 90 s"},
		{0, []Sample{clears, stuck}, "handover would clear"},
		{0, []Sample{stuck, quiet}, "did not ask for action"},
	} {
		got := Table([]Cell{{Started: start, Recovered: test.recovered, Watched: 13 * time.Minute, Samples: test.samples}})
		if !strings.Contains(got, test.want) {
			t.Errorf("want %q in:\n%s", test.want, got)
		}
	}
}
