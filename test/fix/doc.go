// Package fix tests `unmoor fix` as its user runs it: the real program, against real
// kubelets, with the witness watching every write. The tests need the lab.
package fix
