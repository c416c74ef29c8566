// Package docs embeds the pages that unmoor explain prints, so that the manual and
// the program cannot drift apart.
package docs

import "embed"

// Causes holds causes/<id>.md for every cause.
//
//go:embed causes/*.md
var Causes embed.FS
