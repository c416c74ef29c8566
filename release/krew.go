package main

import (
	"fmt"
	"strings"
)

const krewHead = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: unmoor
spec:
  version: v%s
  shortDescription: Explain and safely free stuck volumes
  description: |
    Says who holds the volume of a stuck pod, why, and whether it will clear.
    Frees it only with proof that the old machine cannot write, and finds
    manifests that will get stuck one day.
  platforms:
`

const krewPlatform = `    - selector:
        matchLabels: {os: %s, arch: %s}
      uri: %q
      sha256: %q
      bin: %s
`

// writeKrewManifest gives bare file names if there is no base, which suits krew install --archive.
func (r *release) writeKrewManifest(platforms []platform, base string) error {
	if base != "" {
		base = strings.TrimSuffix(base, "/") + "/"
	}
	manifest := fmt.Appendf(nil, krewHead, r.version)
	for _, p := range platforms {
		sum, err := checksum(r.path(r.archiveName(p)))
		if err != nil {
			return err
		}
		manifest = fmt.Appendf(manifest, krewPlatform, p.os, p.arch, base+r.archiveName(p), sum, p.program())
	}
	return r.publish("unmoor.yaml", manifest)
}
