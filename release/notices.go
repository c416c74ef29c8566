package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// notices returns the licences of the modules that are linked into the platform's program, as those licences ask.
func notices(p platform, program string) ([]byte, error) {
	list := exec.Command("go", "list", "-deps", "-f", `{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}|{{.Dir}}{{end}}{{end}}`, program)
	list.Env, list.Stderr = append(os.Environ(), p.environment()...), os.Stderr
	listing, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the modules for %s: %w", p, err)
	}
	var all bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(listing)))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), "|")
		if err := addLicences(&all, module, dir); err != nil {
			return nil, err
		}
	}
	return all.Bytes(), nil
}

func addLicences(all *bytes.Buffer, module, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	isLicence, before := regexp.MustCompile(`(?i)^(licen[sc]e|copying|notice)`), all.Len()
	for _, entry := range entries {
		if entry.IsDir() || !isLicence.MatchString(entry.Name()) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		fmt.Fprintf(all, "======== %s: %s\n\n%s\n", module, entry.Name(), text)
	}
	if all.Len() == before {
		return fmt.Errorf("%s has no licence file", module)
	}
	return nil
}
