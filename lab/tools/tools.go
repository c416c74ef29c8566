// Package tools finds the programs that `make tools` installs.
package tools

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// DefaultKubernetes is the minor version used unless KUBERNETES names another.
const DefaultKubernetes = "1.34"

// Dir returns the folder that `make tools` installs into.
func Dir() string {
	if dir := os.Getenv("UNMOOR_TOOLS"); dir != "" {
		return dir
	}
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	return filepath.Join(cache, "unmoor", "tools")
}

// Find returns the path of a program: the pinned copy if there is one, else the system's.
func Find(name string) (string, error) {
	for _, candidate := range []string{filepath.Join(Dir(), "bin", name), name, "/usr/sbin/" + name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: run `make tools`", name)
}

// Must is Find for tests, which fail when a program is missing.
func Must(t testing.TB, name string) string {
	t.Helper()
	path, err := Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Kubernetes returns the path of a Kubernetes program of one minor version, such as "1.29".
func Kubernetes(minor, name string) (string, error) {
	path, err := exec.LookPath(filepath.Join(Dir(), "kubernetes-"+minor, "bin", name))
	if err != nil {
		return "", fmt.Errorf("%s %s is not installed: run `make tools KUBERNETES=%s`", name, minor, minor)
	}
	return path, nil
}
