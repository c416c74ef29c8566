// Command release builds everything that a release consists of. Run it from the
// root of a checkout. The same commit and Go version always give the same bytes.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const chartFolder = "deploy/chart/unmoor"

func main() {
	log.SetFlags(0)
	output := flag.String("o", "dist", "the folder to write into")
	platforms := flag.String("platforms", "", "OS/ARCH for each archive, with spaces between")
	base := flag.String("download-base", "", "the URL that the archives will be published under, for the krew manifest")
	flag.Parse()
	if err := run(*output, strings.Fields(*platforms), *base); err != nil {
		log.Fatal("release: ", err)
	}
}

// release is one run. Its files wait in a scratch folder until all are made.
type release struct {
	source
	scratch string
	// files are the names of those that are published.
	files []string
}

func run(output string, names []string, downloadBase string) error {
	platforms, err := parsePlatforms(names)
	if err != nil {
		return err
	}
	r := &release{}
	if r.source, err = readSource(); err != nil {
		return err
	}
	if err := os.MkdirAll(output, 0o755); err != nil {
		return err
	}
	if r.scratch, err = os.MkdirTemp(output, ".building-"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	if err := r.assemble(platforms, downloadBase); err != nil {
		return err
	}
	for _, name := range r.files {
		if err := os.Rename(r.path(name), filepath.Join(output, name)); err != nil {
			return err
		}
		fmt.Println(filepath.Join(output, name))
	}
	return nil
}

func (r *release) assemble(platforms []platform, downloadBase string) error {
	for _, p := range platforms {
		log.Print("building for ", p)
		if err := r.build(p); err != nil {
			return err
		}
		if err := r.packProgram(p); err != nil {
			return err
		}
	}
	if err := errors.Join(r.packChart(), r.packImage(platforms), r.writeKrewManifest(platforms, downloadBase)); err != nil {
		return err
	}
	return r.writeChecksums()
}

func (r *release) path(name string) string { return filepath.Join(r.scratch, name) }

func (r *release) publish(name string, content []byte) error {
	r.files = append(r.files, name)
	return os.WriteFile(r.path(name), content, 0o644)
}

// writeChecksums uses the format of sha256sum.
func (r *release) writeChecksums() error {
	var lines []byte
	for _, name := range slices.Sorted(slices.Values(r.files)) {
		sum, err := checksum(r.path(name))
		if err != nil {
			return err
		}
		lines = fmt.Appendf(lines, "%s  %s\n", sum, name)
	}
	return r.publish("checksums.txt", lines)
}
