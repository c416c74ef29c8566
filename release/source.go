package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// source identifies what is being released.
type source struct {
	// version is the chart's, which names the image too. It has no leading v.
	version string
	commit  string
	// committed is the time of every file in an archive.
	committed time.Time
}

func readSource() (source, error) {
	content, err := os.ReadFile(filepath.Join(chartFolder, "Chart.yaml"))
	if err != nil {
		return source{}, fmt.Errorf("run this from the root of the checkout: %w", err)
	}
	var chart struct{ Version, AppVersion string }
	if err := yaml.Unmarshal(content, &chart); err != nil {
		return source{}, fmt.Errorf("reading Chart.yaml: %w", err)
	}
	if chart.Version != chart.AppVersion {
		return source{}, fmt.Errorf("the chart has version %q and appVersion %q; a release has one version", chart.Version, chart.AppVersion)
	}
	s := source{version: chart.Version}
	head, err := git("log", "-1", "--no-show-signature", "--format=%H %cI")
	if err != nil {
		return source{}, err
	}
	s.commit, head, _ = strings.Cut(head, " ")
	if s.committed, err = time.Parse(time.RFC3339, head); err != nil {
		return source{}, err
	}
	changes, err := git("status", "--porcelain")
	if changes != "" {
		s.commit += "-dirty"
	}
	return s, err
}

func git(args ...string) (string, error) {
	cmd := exec.Command("git", args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("a release is built from a git checkout: git %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
