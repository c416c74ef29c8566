package iaas_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"unmoor.io/unmoor/internal/provider/iaas"
	"unmoor.io/unmoor/internal/snapshot"
)

// The rest of this package is tested by the conformance suite, through every cloud.
func TestMissingCredentialsAreRememberedForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		searches := 0
		p := iaas.New(iaas.Cloud{
			Drivers: []string{"a"}, ParseDisk: iaas.ByHandle(iaas.PlainID), ParseMachine: iaas.PlainID,
			Connect: func(context.Context, string) (*iaas.Client, error) {
				searches++
				time.Sleep(time.Second)
				return nil, errors.New("no credentials")
			},
		})
		for _, step := range []struct {
			wait, limit time.Duration
			trouble     snapshot.Trouble
			searches    int
		}{
			{0, time.Millisecond, snapshot.Failed, 1},
			{0, time.Hour, snapshot.Unavailable, 2},
			{30 * time.Second, time.Hour, snapshot.Unavailable, 2},
			{time.Minute, time.Hour, snapshot.Unavailable, 3},
		} {
			time.Sleep(step.wait)
			ctx, cancel := context.WithTimeout(t.Context(), step.limit)
			fact := p.Disks(ctx, []snapshot.Disk{{Driver: "a", Handle: "1"}})[0]
			cancel()
			if fact.Trouble != step.trouble || searches != step.searches {
				t.Errorf("%+v: got %+v after %d searches", step, fact, searches)
			}
		}
	})
}
