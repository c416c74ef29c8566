// Command startup times `unmoor version` beside `kubectl version --client`.
package main

import (
	"flag"
	"log"

	"unmoor.io/unmoor/bench/stopwatch"
)

func main() {
	unmoor := flag.String("unmoor", "bin/unmoor", "the program to measure")
	kubectl := flag.String("kubectl", "kubectl", "the baseline")
	runs := flag.Int("runs", 101, "runs of each command; the median counts")
	flag.Parse()
	err := stopwatch.Race(*runs,
		&stopwatch.Runner{Label: "kubectl version --client", Command: []string{*kubectl, "version", "--client"}, Mark: "Client Version", Marks: 1},
		&stopwatch.Runner{Label: "unmoor version", Command: []string{*unmoor, "version"}, Mark: "unmoor ", Marks: 1})
	if err != nil {
		log.Fatal(err)
	}
}
