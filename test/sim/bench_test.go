package sim

import "testing"

func BenchmarkSchedule(b *testing.B) {
	for seed := uint64(0); b.Loop(); seed++ {
		_, _ = Generate(seed).Run(nil)
	}
}
