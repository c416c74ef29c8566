package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
)

// writeArchive writes an OCI image layout as one tar file. A failure leaves any earlier file as it was.
func writeArchive(output string, tag name.Tag, index v1.ImageIndex) error {
	scratch, err := os.MkdirTemp(filepath.Dir(output), ".image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	root, err := layout.Write(filepath.Join(scratch, "layout"), empty.Index)
	if err != nil {
		return err
	}
	err = root.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"io.containerd.image.name": containerdName(tag), "org.opencontainers.image.ref.name": tag.TagStr(),
	}))
	if err != nil {
		return err
	}
	entries, err := readTree(os.DirFS(string(root)))
	if err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(scratch, "archive"))
	if err != nil {
		return err
	}
	if err := errors.Join(writeTar(file, entries), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), output)
}

// containerdName is the name under which a kubelet looks for the image.
func containerdName(tag name.Tag) string {
	if tag.RegistryStr() == name.DefaultRegistry {
		return strings.TrimPrefix(tag.Name(), "index.")
	}
	return tag.Name()
}

func readTree(tree fs.FS) (entries []entry, err error) {
	err = fs.WalkDir(tree, ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		if d.IsDir() {
			entries = append(entries, folder(path+"/"))
			return nil
		}
		content, err := fs.ReadFile(tree, path)
		entries = append(entries, entry{path, 0o644, content})
		return err
	})
	return entries, err
}
