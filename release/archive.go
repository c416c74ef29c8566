package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
)

// member is a file for an archive. Its own time, owner and mode are left behind.
type member struct {
	name, path string
	executable bool
}

func (m member) mode() fs.FileMode {
	if m.executable {
		return 0o755
	}
	return 0o644
}

func (r *release) pack(name string, members []member) error {
	write := writeTarGz
	if strings.HasSuffix(name, ".zip") {
		write = writeZip
	}
	var archive bytes.Buffer
	if err := write(&archive, members, r.committed.UTC()); err != nil {
		return fmt.Errorf("packing %s: %w", name, err)
	}
	return r.publish(name, archive.Bytes())
}

func writeTarGz(w io.Writer, members []member, at time.Time) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, m := range members {
		content, err := os.ReadFile(m.path)
		if err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: m.name, Mode: int64(m.mode()), Size: int64(len(content)), ModTime: at}); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, members []member, at time.Time) error {
	archive := zip.NewWriter(w)
	for _, m := range members {
		content, err := os.ReadFile(m.path)
		if err != nil {
			return err
		}
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: at}
		header.SetMode(m.mode())
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}

func checksum(path string) (string, error) {
	content, err := os.ReadFile(path)
	return fmt.Sprintf("%x", sha256.Sum256(content)), err
}
