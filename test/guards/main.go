// Command guards shows that the tests can fail: it removes each guard of the safety rule in
// turn, and expects a test to catch that. The removal is a build overlay, so neither the
// checkout nor the product holds any switch for it. Run it from the module's root.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	only := flag.String("only", "", "remove only the guards whose name has this text")
	flag.Parse()
	if err := run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "guards:", err)
		os.Exit(1)
	}
}

func run(only string) error {
	dir, err := os.MkdirTemp("", "guards")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	// A test that fails anyway would seem to catch everything.
	if out, err := exec.Command("go", append([]string{"test", "-vet=off"}, catchingPackages()...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("the tests fail with every guard in place:\n%s", out)
	}
	removed, missed := 0, 0
	for _, g := range allGuards() {
		if !strings.Contains(g.name, only) {
			continue
		}
		catcher, err := g.try(dir)
		if err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		if removed++; catcher == "" {
			missed, catcher = missed+1, "NOT CAUGHT"
		}
		fmt.Printf("%-58s %s\n", g.name, catcher)
	}
	fmt.Printf("%d of %d removals were caught\n", removed-missed, removed)
	if missed > 0 || removed == 0 {
		return errors.New("not every guard is shown to be tested")
	}
	return nil
}

func catchingPackages() []string {
	var packages []string
	for _, g := range allGuards() {
		packages = append(packages, g.caughtBy)
	}
	slices.Sort(packages)
	return slices.Compact(packages)
}

// without returns the guard's file with the guard removed.
func (g guard) without(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, "internal", g.file))
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), g.code); n != 1 {
		return "", fmt.Errorf("%s has %q %d times, and not once", g.file, g.code, n)
	}
	return strings.Replace(string(source), g.code, g.removed, 1), nil
}

// try returns the first test that fails without the guard, or "".
func (g guard) try(dir string) (string, error) {
	source, err := g.without(".")
	if err != nil {
		return "", err
	}
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join("internal", g.file): changed}})
	if err = errors.Join(err, os.WriteFile(changed, []byte(source), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	out, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-ldflags=-s -w", g.caughtBy).CombinedOutput()
	if err == nil {
		return "", nil
	}
	failed := regexp.MustCompile(`--- FAIL: (\S+)`).FindAllSubmatch(out, -1)
	if len(failed) == 0 {
		return "", fmt.Errorf("no test ran to a verdict:\n%s", out)
	}
	catcher := string(failed[len(failed)-1][1])
	if property := regexp.MustCompile(`_test.go:\d+: ([a-z -]+): `).FindSubmatch(out); g.caughtBy == bySimulator && property != nil {
		catcher += " (" + string(property[1]) + ")"
	}
	return catcher, nil
}
