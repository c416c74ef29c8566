//go:build lab

package lint

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unmoor.io/unmoor/internal/lint/linttest"
	"unmoor.io/unmoor/internal/rollout"
	"unmoor.io/unmoor/lab"
	"unmoor.io/unmoor/lab/labtest"
	"unmoor.io/unmoor/lab/scenario"
)

var admissionRule = regexp.MustCompile(`(rollout-deadlock|claim-shared): `)

// applicant sends workloads to the API server, one at a time, and notes its warnings.
type applicant struct {
	client.Client
	t        *testing.T
	warnings []string
}

func (a *applicant) HandleWarningHeader(_ int, _, text string) { a.warnings = append(a.warnings, text) }

// verdict reads like "warned claim-shared" or "denied rollout-deadlock", and is empty if all was well.
func (a *applicant) verdict(err error) string {
	outcome, text := "warned", strings.Join(a.warnings, "\n")
	if a.warnings = nil; err != nil {
		outcome, text = "denied", err.Error()
	}
	var rules []string
	for _, match := range admissionRule.FindAllStringSubmatch(text, -1) {
		rules = append(rules, match[1])
	}
	switch slices.Sort(rules); {
	case len(rules) > 0:
		return outcome + " " + strings.Join(rules, " ")
	case err != nil:
		return text
	}
	return ""
}

func (a *applicant) try(workload *unstructured.Unstructured) string {
	return a.verdict(a.Create(a.t.Context(), workload.DeepCopy(), client.DryRunAll))
}

// await allows for the API server's caches of policies and claims.
func (a *applicant) await(want, what string, workload *unstructured.Unstructured) {
	a.t.Helper()
	lab.Eventually(a.t, scenario.Patience, func(context.Context) error {
		if got := a.try(workload); got != want {
			return fmt.Errorf("%s: got %q, want %q", what, got, want)
		}
		return nil
	})
}

func (a *applicant) create(namespace, manifest string) {
	a.t.Helper()
	must(a.t, a.Create(a.t.Context(), parse(a.t, namespace, manifest)))
}

func (a *applicant) namespace(name string) string {
	a.create("", "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+", labels: {admission: checked}}}")
	return name
}

func newApplicant(t *testing.T, l *labtest.Lab) *applicant {
	a := &applicant{t: t}
	config := rest.CopyConfig(l.Config)
	config.WarningHandler = a
	a.Client = newClient(t, config)
	return a
}

func testReinstall(t *testing.T, l *labtest.Lab) {
	a, sample := newApplicant(t, l), linttest.Cases()[0]
	helm(t, "uninstall", "unmoor", "--kubeconfig", l.Kubeconfig, "--namespace=unmoor")
	a.await("", "after uninstalling", parse(t, "crowded", sample.Objects[1]))
	install(t, l, "Warn")
	a.await("warned rollout-deadlock", "after reinstalling", parse(t, "crowded", sample.Objects[1]))
	// Older API servers stop following claims once the last binding has gone (kubernetes#130887).
	server, err := l.Client.Discovery().ServerVersion()
	if must(t, err); version.MustParseGeneric(server.GitVersion).Minor() < 34 {
		return
	}
	a.create(a.namespace("later"), sample.Objects[0])
	a.await("warned rollout-deadlock", "a claim made after reinstalling", parse(t, "later", sample.Objects[1]))
}

func testWorkloadPolicy(t *testing.T, l *labtest.Lab) {
	a := newApplicant(t, l)
	sample := linttest.Cases()[0]
	claim, app := sample.Objects[0], sample.Objects[1]
	empty, crowded := a.namespace("empty"), a.namespace("crowded")
	for i := range 500 {
		a.create(crowded, strings.Replace(claim, "name: data", fmt.Sprint("name: other-", i), 1))
	}
	a.create(crowded, claim)
	flawed, claimless := parse(t, crowded, app), parse(t, crowded, strings.Replace(app, "claimName: data", "claimName: absent", 1))
	a.await("warned rollout-deadlock", "among 500 claims", flawed)
	a.await("", "no claim at all", parse(t, empty, app))
	a.await("", "no such claim", claimless)
	t.Logf("a request takes %s among 501 claims, and %s among none", a.latency(flawed), a.latency(parse(t, empty, app)))
	agreeWithLint(a)

	existing := parse(t, crowded, strings.Replace(app, "spec: {", "spec: {replicas: 3, ", 1))
	if got := a.verdict(a.Create(t.Context(), existing)); got != "warned claim-shared rollout-deadlock" {
		t.Fatalf("under Warn: %q", got)
	}

	install(t, l, "Deny")
	second := flawed.DeepCopy()
	second.SetName("second")
	claimless.SetName("second")
	a.await("denied rollout-deadlock", "under Deny", second)
	a.await("", "no claim at all, under Deny", parse(t, empty, app))
	a.await("", "no such claim, under Deny", claimless)
	for patch, want := range map[string]string{
		`{"metadata":{"labels":{"a":"b"}}}`: "",
		`{"spec":{"replicas":2}}`:           "",
		rollout.Patch:                       "",
		`{"spec":{"replicas":4}}`:           "denied claim-shared",
		`{"spec":{"replicas":1,"template":{"metadata":{"labels":{"version":"2"}}}}}`: "denied rollout-deadlock",
	} {
		if got := a.verdict(a.Patch(t.Context(), existing.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(patch)), client.DryRunAll)); got != want {
			t.Errorf("%s on a flawed workload: got %q, want %q", patch, got, want)
		}
	}
	must(t, a.Delete(t.Context(), existing))
}

func (a *applicant) latency(workload *unstructured.Unstructured) time.Duration {
	times := make([]time.Duration, 5)
	for i := range times {
		start := time.Now()
		a.try(workload)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2].Round(time.Millisecond)
}

// agreeWithLint runs the cases that the policy can see whole: one workload and at most one claim.
func agreeWithLint(a *applicant) {
	// The policy takes all required affinity by hostname to hold pods together.
	const beyondThePolicy = "affinity within a revision"
	type application struct {
		name, want string
		workload   *unstructured.Unstructured
	}
	var all []application
	for i, c := range linttest.Cases() {
		if len(c.Objects) != 2 || !strings.Contains(c.Objects[0], "kind: PersistentVolumeClaim") && !strings.Contains(c.Objects[1], "kind: PersistentVolumeClaim") ||
			strings.Contains(c.YAML(), "namespace:") || c.Name == beyondThePolicy {
			continue
		}
		workload := slices.IndexFunc(c.Objects, func(o string) bool { return strings.HasPrefix(o, "{apiVersion: apps/v1,") })
		if workload < 0 {
			continue
		}
		namespace := a.namespace(fmt.Sprint("case-", i))
		a.create(namespace, c.Objects[1-workload])
		want := ""
		if rules := slices.DeleteFunc(strings.Fields(c.Want), func(rule string) bool { return !admissionRule.MatchString(rule + ": ") }); len(rules) > 0 {
			want = "warned " + strings.Join(rules, " ")
		}
		all = append(all, application{c.Name, want, parse(a.t, namespace, c.Objects[workload])})
	}
	// Claims reach the cache in order, so once the last is there, silence means approval.
	last, sample := a.namespace("last-case"), linttest.Cases()[0]
	a.create(last, sample.Objects[0])
	a.await("warned rollout-deadlock", sample.Name, parse(a.t, last, sample.Objects[1]))
	for _, c := range all {
		if got := a.try(c.workload); got != c.want {
			a.t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
	a.t.Logf("the policy was compared with lint on %d cases", len(all))
}
