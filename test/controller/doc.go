// Package controller tests the chart, the image and the controller in the lab, under the witness.
// Run it with: go test -tags lab ./test/controller
package controller
