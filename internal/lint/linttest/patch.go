package linttest

import (
	jsonpatch "github.com/evanphx/json-patch/v5"
	"sigs.k8s.io/yaml"

	"unmoor.io/unmoor/api/v1alpha1"
)

// Patched returns, as JSON, the object of the case that the finding is about, before and after its patch.
func (c Case) Patched(f v1alpha1.Finding) (before, after []byte, err error) {
	if before, err = yaml.YAMLToJSON([]byte(c.Objects[f.Line/2])); err != nil {
		return nil, nil, err
	}
	if f.PatchType == "merge" {
		after, err = jsonpatch.MergePatch(before, []byte(f.Patch))
		return before, after, err
	}
	patch, err := jsonpatch.DecodePatch([]byte(f.Patch))
	if err != nil {
		return nil, nil, err
	}
	after, err = patch.Apply(before)
	return before, after, err
}
