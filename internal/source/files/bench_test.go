package files_test

import (
	"bytes"
	"io"
	"testing"

	"unmoor.io/unmoor/bench/cluster"
	"unmoor.io/unmoor/internal/source/files"
)

// BenchmarkRead is for profiling. `make bench` measures the whole program.
func BenchmarkRead(b *testing.B) {
	size := cluster.Size{Nodes: 50, Pods: 1500, Volumes: 500}
	for name, write := range map[string]func(io.Writer) error{"json": size.WriteJSON, "yaml": size.WriteYAML} {
		b.Run(name, func(b *testing.B) {
			var dump bytes.Buffer
			if err := write(&dump); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(dump.Len()))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := files.Read(b.Context(), []string{"-"}, bytes.NewReader(dump.Bytes()), files.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
