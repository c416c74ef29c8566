package iaas

import (
	"regexp"

	"unmoor.io/unmoor/internal/snapshot"
)

// Ids end up in URLs, so nothing else gets through.
var (
	plainID   = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z-]*$`)
	numericID = regexp.MustCompile(`^[1-9][0-9]{0,17}$`)
)

// PlainID reads an id made of letters, digits and dashes, such as a UUID.
func PlainID(id string) (Ref, bool) { return Ref{ID: id}, plainID.MatchString(id) }

// NumericID reads a decimal id.
func NumericID(id string) (Ref, bool) { return Ref{ID: id}, numericID.MatchString(id) }

// ByHandle is a Cloud.ParseDisk for disks whose handle says everything.
func ByHandle(parse func(string) (Ref, bool)) func(snapshot.Disk, []Ref) (Ref, bool) {
	return func(disk snapshot.Disk, _ []Ref) (Ref, bool) { return parse(disk.Handle) }
}
