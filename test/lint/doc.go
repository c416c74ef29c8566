// Package lint tests unmoor lint and the admission policies in a real cluster.
package lint
