package manifest_test

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"unmoor.io/unmoor/internal/source/manifest"
)

func TestBzippedFileInAFolderIsRead(t *testing.T) {
	// The standard library cannot write bzip2. This is {"kind":"Pod"}.
	packed, err := base64.StdEncoding.DecodeString("QlpoOTFBWSZTWSJ0lN8AAAYbgBAAABBAAAQpgAogACIGg9QQAwUkptBBy8XckU4UJAidJTfA")
	folder := t.TempDir()
	if err := errors.Join(err, os.WriteFile(filepath.Join(folder, "pods.json.bz2"), packed, 0o600)); err != nil {
		t.Fatal(err)
	}
	var kinds []string
	err = manifest.Each(t.Context(), []string{folder}, nil, manifest.Options{}, func(o *manifest.Object) error {
		kinds = append(kinds, o.Kind)
		return nil
	})
	if err != nil || !slices.Equal(kinds, []string{"Pod"}) {
		t.Errorf("got %v and %v, want one Pod", kinds, err)
	}
}
