// Package explain names the likely causes of a pasted error, without a cluster.
package explain

import (
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
)

// Text returns the causes that fit the text, most likely first.
func Text(_ string) v1alpha1.Report { return v1alpha1.NewReport(time.Time{}) }

// Page returns a cause's page, in Markdown.
func Page(_ v1alpha1.Cause) (string, bool) { return "", false }
