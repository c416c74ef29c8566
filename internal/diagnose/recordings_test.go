package diagnose_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	api "unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/diagnose"
	"unmoor.io/unmoor/internal/snapshot"
	"unmoor.io/unmoor/internal/source/files"
)

// expectation is an entry of expected.json: only the keys that it lists are compared.
type expectation map[string]string

func (e expectation) fits(t *testing.T, f api.Finding) bool {
	var fields map[string]any
	data, err := json.Marshal(f)
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range e {
		if fields[key] != want {
			return false
		}
	}
	return true
}

type recording struct {
	input    string
	expected []expectation
}

func eachRecording(t *testing.T, test func(*testing.T, recording)) {
	inputs, err := filepath.Glob("../../testdata/cases/*/cluster*")
	if err != nil || len(inputs) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	for _, input := range inputs {
		t.Run(filepath.Base(filepath.Dir(input)), func(t *testing.T) {
			r := recording{input: input}
			if err := json.Unmarshal(readFile(t, filepath.Join(filepath.Dir(input), "expected.json")), &r.expected); err != nil {
				t.Fatal(err)
			}
			test(t, r)
		})
	}
}

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func load(t *testing.T, path string, stdin []byte) *snapshot.Snapshot {
	s, err := files.Read(t.Context(), []string{path}, bytes.NewReader(stdin), files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func checkExactly(t *testing.T, findings []api.Finding, expected []expectation) {
	t.Helper()
	left := slices.Clone(findings)
	for _, want := range expected {
		if i := slices.IndexFunc(left, func(f api.Finding) bool { return want.fits(t, f) }); i >= 0 {
			left = slices.Delete(left, i, i+1)
		} else {
			t.Errorf("no finding is %v", want)
		}
	}
	for _, f := range left {
		t.Errorf("left over: %s %s %s on %q: %s", f.Cause, f.Outlook, f.Claim, f.HolderNode, f.Summary)
	}
}

// checkComplete checks what every finding must have.
func checkComplete(t *testing.T, s *snapshot.Snapshot, f api.Finding) {
	t.Helper()
	if f.Summary == "" || f.Culprit == "" || len(f.Evidence) == 0 || len(f.Views) == 0 || f.Remedy.Summary == "" || len(f.Remedy.Avoid) == 0 {
		t.Errorf("incomplete: %+v", f)
	}
	if f.Cause != api.CauseHandover && len(f.Remedy.Commands) == 0 {
		t.Errorf("%s has no command", f.Cause)
	}
	if clears := f.Outlook == api.ClearsByItself; clears != f.ClearsBy.After(s.At) {
		t.Errorf("%s is %s by %v, at %v", f.Cause, f.Outlook, f.ClearsBy, s.At)
	}
	if data, _ := json.Marshal(f); bytes.Contains(data, []byte("%!")) || bytes.Contains(data, []byte(":null")) || bytes.Contains(data, []byte("  ")) {
		t.Errorf("a blank was not filled in: %s", data)
	}
}

func TestRecordings(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		s := load(t, r.input, nil)
		report := diagnose.Run(s, snapshot.Scope{})
		checkExactly(t, report.Findings, r.expected)
		if diff := cmp.Diff(report, diagnose.Run(s, snapshot.Scope{})); diff != "" {
			t.Errorf("a second run differs:\n%s", diff)
		}
		for _, f := range report.Findings {
			checkComplete(t, s, f)
			if f.Claim == "" {
				continue
			}
			alone, _ := diagnose.Claim(s, snapshot.ParseKey(f.Claim))
			if diff := cmp.Diff(f, alone); diff != "" {
				t.Errorf("Claim differs from Run:\n%s", diff)
			}
		}
	})
}

// without returns a copy of the snapshot in which the kind was never read.
func without(s *snapshot.Snapshot, kind snapshot.Kind) *snapshot.Snapshot {
	less, empty := *s, snapshot.New()
	less.Coverage = snapshot.Coverage{}
	for k, reading := range s.Coverage {
		if k != kind {
			less.Coverage[k] = reading
		}
	}
	drop := map[snapshot.Kind]func(){
		snapshot.KindPods:           func() { less.Pods = empty.Pods },
		snapshot.KindClaims:         func() { less.Claims = empty.Claims },
		snapshot.KindVolumes:        func() { less.Volumes = empty.Volumes },
		snapshot.KindAttachments:    func() { less.Attachments = empty.Attachments },
		snapshot.KindNodes:          func() { less.Nodes = empty.Nodes },
		snapshot.KindLeases:         func() { less.Leases = empty.Leases },
		snapshot.KindCSINodes:       func() { less.CSINodes = empty.CSINodes },
		snapshot.KindCSIDrivers:     func() { less.CSIDrivers = empty.CSIDrivers },
		snapshot.KindStorageClasses: func() { less.StorageClasses = empty.StorageClasses },
		snapshot.KindEvents:         func() { less.Events = empty.Events },
		snapshot.KindRookRecords:    func() { less.RookRecords = empty.RookRecords },
	}[kind]
	if drop != nil {
		drop()
		return &less
	}
	less.Workloads = empty.Workloads
	for workload := range s.Workloads.Unordered() {
		if strings.ToLower(workload.Kind)+"s" != string(kind) {
			less.Put(workload)
		}
	}
	return &less
}

func TestNoWrongCertaintyWithoutOneKind(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		whole := load(t, r.input, nil)
		for kind := range whole.Coverage {
			s := without(whole, kind)
			report := diagnose.Run(s, snapshot.Scope{})
			for _, f := range report.Findings {
				checkComplete(t, s, f)
				right := slices.ContainsFunc(r.expected, func(e expectation) bool { return e.fits(t, f) })
				if !right && (f.Confidence == api.Certain || len(r.expected) == 0) {
					t.Errorf("without %s: %s %s: %s", kind, f.Confidence, f.Cause, f.Summary)
				}
			}
			if len(report.Findings) == 0 && len(r.expected) > 0 && !slices.Contains(report.Missing, string(kind)) {
				t.Errorf("without %s it looks healthy, and missing is %v", kind, report.Missing)
			}
		}
	})
}

func TestNamespaceOnlyAccessStillFindsTheIncident(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		s := load(t, r.input, nil)
		stuck := slices.ContainsFunc(s.Pods.All(), (*snapshot.Pod).Waiting)
		for _, kind := range []snapshot.Kind{
			snapshot.KindVolumes, snapshot.KindAttachments, snapshot.KindNodes, snapshot.KindLeases,
			snapshot.KindCSINodes, snapshot.KindCSIDrivers, snapshot.KindStorageClasses, snapshot.KindRookRecords,
		} {
			s = without(s, kind)
		}
		findings := diagnose.Run(s, snapshot.Scope{}).Findings
		if stuck && len(findings) == 0 || len(r.expected) == 0 && len(findings) > 0 {
			t.Errorf("got %v, want %v", findings, r.expected)
		}
		for _, f := range findings {
			checkComplete(t, s, f)
			if !slices.ContainsFunc(r.expected, func(e expectation) bool { return e["cause"] == string(f.Cause) }) {
				t.Logf("%s %s: %s", f.Confidence, f.Cause, f.Summary)
				if f.Confidence == api.Certain {
					t.Errorf("certain of %s", f.Cause)
				}
			}
		}
	})
}

func TestNamesDoNotMatter(t *testing.T) {
	// The new names hold words that error texts use, and reverse the nodes' order.
	objects := strings.NewReplacer("node-a", "z-timeout", "node-b", "a-forbidden", "shop", "throttled", "-data", "-not-found", "grafana", "locked")
	drivers := regexp.MustCompile(`(ebs.csi.aws.com|pd.csi.storage.gke.io|dobs.csi.digitalocean.com|csi.hetzner.cloud|linodebs.csi.linode.com|driver.longhorn.io)`)
	eachRecording(t, func(t *testing.T, r recording) {
		if filepath.Ext(r.input) == "" {
			return
		}
		text := objects.Replace(string(readFile(t, r.input)))
		if !strings.Contains(text, "awsElasticBlockStore") { // Kubernetes fixes an in-tree volume's driver.
			text = drivers.ReplaceAllString(text, "block")
		}
		for _, e := range r.expected {
			for key, value := range e {
				e[key] = objects.Replace(value)
			}
		}
		checkExactly(t, diagnose.Run(load(t, "-", []byte(text)), snapshot.Scope{}).Findings, r.expected)
	})
}
