package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

func (p platform) program() string {
	if p.os == "windows" {
		return "unmoor.exe"
	}
	return "unmoor"
}

func (p platform) environment() []string {
	return []string{"CGO_ENABLED=0", "GOOS=" + p.os, "GOARCH=" + p.arch}
}

func parsePlatforms(names []string) (platforms []platform, err error) {
	for _, name := range names {
		var p platform
		if p.os, p.arch, _ = strings.Cut(name, "/"); p.os == "" || p.arch == "" {
			return nil, fmt.Errorf("platform %q is not OS/ARCH, as in linux/amd64", name)
		}
		if !slices.Contains(platforms, p) {
			platforms = append(platforms, p)
		}
	}
	if len(platforms) == 0 {
		return nil, errors.New("no platform is given")
	}
	return platforms, nil
}

func (r *release) programPath(p platform) string {
	return r.path(filepath.Join(p.os+"-"+p.arch, p.program()))
}

func (r *release) archiveName(p platform) string {
	name := fmt.Sprintf("unmoor_%s_%s_%s", r.version, p.os, p.arch)
	if p.os == "windows" {
		return name + ".zip"
	}
	return name + ".tar.gz"
}

func (r *release) build(p platform) error {
	const cli = "unmoor.io/unmoor/internal/cli"
	flags := fmt.Sprintf("-s -w -X %[1]s.version=v%[2]s -X %[1]s.commit=%[3]s", cli, r.version, r.commit)
	// Go's own stamp would make the bytes depend on which tags the clone has.
	return goCommand(p.environment(), "build", "-trimpath", "-buildvcs=false", "-ldflags", flags, "-o", r.programPath(p), "./cmd/unmoor")
}

// packProgram adds no links for kubectl, since krew cannot unpack them.
func (r *release) packProgram(p platform) error {
	licences, err := notices(p, "./cmd/unmoor")
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.path("NOTICES"), licences, 0o644); err != nil {
		return err
	}
	return r.pack(r.archiveName(p), []member{
		{name: "LICENSE", path: "LICENSE"},
		{name: "NOTICES", path: r.path("NOTICES")},
		{name: p.program(), path: r.programPath(p), executable: true},
	})
}

// packChart does what helm package does, but that records the time of day.
func (r *release) packChart() error {
	listing, err := git("-C", chartFolder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	var members []member
	for _, name := range slices.Sorted(strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00")) {
		members = append(members, member{name: "unmoor/" + name, path: filepath.Join(chartFolder, name)})
	}
	return r.pack("unmoor-"+r.version+".tgz", members)
}

func (r *release) packImage(platforms []platform) error {
	var programs []string
	for _, p := range platforms {
		if p.os == "linux" {
			programs = append(programs, p.String()+"="+r.programPath(p))
		}
	}
	if len(programs) == 0 {
		return nil
	}
	name := "unmoor_" + r.version + "_image.tar"
	r.files = append(r.files, name)
	return goCommand(nil, append([]string{"run", "./deploy/image", "-o", r.path(name), "-tag", "unmoor:" + r.version}, programs...)...)
}

func goCommand(env []string, args ...string) error {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(slices.Concat(env, cmd.Args[:2]), " "), err)
	}
	return nil
}
