package live

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestClockFollowsTheServerOnlyWhenItDisagrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		millis := func(label string, least, most int) time.Duration {
			return time.Duration(rapid.IntRange(least, most).Draw(t, label)) * time.Millisecond
		}
		skew := time.Duration(rapid.SampledFrom([]int{0, 5, -5, 600, -86400}).Draw(t, "skew")) * time.Second
		var clock serverClock
		local := time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC)
		for range 5 {
			sent := local.Add(millis("pause", 0, 5000))
			answered := sent.Add(millis("work", 0, 900))
			local = answered.Add(millis("return", 0, 200))
			clock.observe(answered.Add(skew).Truncate(time.Second), sent, local)

			wrong := clock.correct(local).Sub(local.Add(skew)).Abs()
			if skew == 0 && wrong != 0 || wrong > time.Second {
				t.Fatalf("with a skew of %s the clock is wrong by %s", skew, wrong)
			}
		}
	})
}

func TestClockDoesNotJumpBetweenServersThatDisagree(t *testing.T) {
	var clock serverClock
	now := time.Now()
	clock.observe(now.Truncate(time.Second), now, now)
	clock.observe(now.Add(time.Minute), now, now)
	if got := clock.correct(now); !got.Equal(now) {
		t.Errorf("the clock jumped by %s", got.Sub(now))
	}
}
