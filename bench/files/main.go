//go:build unix

// Command files times `unmoor diagnose -f` beside jq on generated dumps.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/bench/cluster"
	"unmoor.io/unmoor/bench/stopwatch"
)

type bench struct {
	unmoor, folder string
	runs           int
}

func main() {
	var b bench
	flag.StringVar(&b.unmoor, "unmoor", "bin/unmoor", "the program to measure")
	flag.StringVar(&b.folder, "dir", "bin/bench", "where dumps are kept between runs")
	flag.IntVar(&b.runs, "runs", 3, "runs of each command; the median counts")
	sizes := flag.String("sizes", "tenth,full", "the clusters to generate")
	flag.Parse()

	fmt.Println("| Cluster | Dump | Size | Command | Time | CPU | Peak memory | Time / jq's | Memory / size |")
	fmt.Println("|---|---|--:|---|--:|--:|--:|--:|--:|")
	for name := range strings.SplitSeq(*sizes, ",") {
		size, known := map[string]cluster.Size{"tenth": cluster.Tenth(), "full": cluster.Full()}[name]
		if !known {
			log.Fatalf("no size %q: use tenth or full", name)
		}
		if err := b.compare(name, size); err != nil {
			log.Fatal(err)
		}
	}
	stopwatch.PrintLoad()
}

func (b bench) compare(name string, size cluster.Size) error {
	jsonDump, yamlDump := filepath.Join(b.folder, name+".json"), filepath.Join(b.folder, name+".yaml")
	if err := errors.Join(generate(jsonDump, size.WriteJSON), generate(yamlDump, size.WriteYAML)); err != nil {
		return err
	}
	diagnose := func(dump string) *contestant {
		return &contestant{label: "unmoor", dump: dump, command: []string{b.unmoor, "diagnose", "-o", "json", "-f"}, exit: 1, check: findsTheDeadNode(size)}
	}
	jq := &contestant{label: "jq", dump: jsonDump, command: []string{"jq", ".items|length"}, check: countsMoreThan(size.Pods)}
	contestants := []*contestant{jq, diagnose(jsonDump), diagnose(yamlDump)}
	// Taking turns spreads the machine's other load over all of them.
	for range max(b.runs, 1) {
		for _, c := range contestants {
			if err := c.run(); err != nil {
				return fmt.Errorf("%s on %s: %w", c.label, c.dump, err)
			}
		}
	}
	for _, c := range contestants {
		info, err := os.Stat(c.dump)
		if err != nil {
			return err
		}
		m := c.median()
		fmt.Printf("| %s | %s | %d MiB | %s | %.2f s | %.2f s | %d MiB | %.2f | %.2f |\n",
			name, strings.ToUpper(filepath.Ext(c.dump)[1:]), info.Size()>>20, c.label, m.wall.Seconds(), m.cpu.Seconds(), m.peak>>20,
			m.wall.Seconds()/jq.median().wall.Seconds(), float64(m.peak)/float64(info.Size()))
	}
	return nil
}

func generate(path string, write func(io.Writer) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	log.Printf("generating %s", path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.Create(path + ".part")
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func findsTheDeadNode(size cluster.Size) func([]byte) error {
	return func(output []byte) error {
		var report v1alpha1.Report
		if err := json.Unmarshal(output, &report); err != nil {
			return err
		}
		for _, finding := range report.Findings {
			if finding.Cause != v1alpha1.CauseNodeDown || finding.HolderNode != cluster.NodeName(0) {
				return fmt.Errorf("wrong finding: %s", finding.Summary)
			}
		}
		if len(report.Findings) != size.Stuck() {
			return fmt.Errorf("%d findings, want %d", len(report.Findings), size.Stuck())
		}
		return nil
	}
}

func countsMoreThan(least int) func([]byte) error {
	return func(output []byte) error {
		if count, _ := strconv.Atoi(strings.TrimSpace(string(output))); count <= least {
			return fmt.Errorf("counted %q items", output)
		}
		return nil
	}
}
