package cloud_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"unmoor.io/unmoor/lab/cloud"
)

// world has machines a and b, and a disk d of the given kind that is attached to a.
func world(t *testing.T, kind cloud.Kind) *cloud.Cloud {
	t.Helper()
	c := cloud.New()
	for _, id := range []string{"a", "b"} {
		_, err := c.AddMachine(cloud.Machine{ID: id, Zone: "z1"})
		want(t, err, nil)
	}
	_, err := c.AddDisk(cloud.Disk{ID: "d", Kind: kind, Zones: []string{"z1"}, Attachments: []cloud.Attachment{{Machine: "a"}}})
	want(t, err, nil)
	if kind != cloud.Hypervisor {
		want(t, c.Login("d", "a"), nil)
	}
	return c
}

func want(t *testing.T, got, wanted error) {
	t.Helper()
	if !errors.Is(got, wanted) {
		t.Fatalf("got %v, want %v", got, wanted)
	}
}

func outcome(op cloud.Operation, err error) error { return errors.Join(err, op.Err) }

func wantState(t *testing.T, c *cloud.Cloud, wanted cloud.State) {
	t.Helper()
	if m, _ := c.Machine("a"); m.State != wanted {
		t.Fatalf("the machine is %q, want %q", m.State, wanted)
	}
}

func TestWhatStopsAWriter(t *testing.T) {
	detach := func(c *cloud.Cloud) error { return outcome(c.Detach("d", "a")) }
	fence := func(c *cloud.Cloud) error { return c.Fence("a") }
	cut := func(c *cloud.Cloud) error { return c.PowerLost("a") }
	for name, test := range map[string]struct {
		kind           cloud.Kind
		act            func(*cloud.Cloud) error
		refusal, write error
	}{
		"hypervisor detach": {cloud.Hypervisor, detach, nil, cloud.ErrNotAttached},
		"network detach":    {cloud.Network, detach, nil, nil},
		"iSCSI detach":      {cloud.ISCSI, detach, cloud.ErrSessionOpen, nil},
		"network fence":     {cloud.Network, fence, nil, cloud.ErrFenced},
		"network power cut": {cloud.Network, cut, nil, cloud.ErrMachineState},
	} {
		t.Run(name, func(t *testing.T) {
			c := world(t, test.kind)
			want(t, c.Write("d", "a", 0, "x"), nil)
			want(t, test.act(c), test.refusal)
			want(t, c.Write("d", "a", 1, "y"), test.write)
		})
	}
}

func TestAttachRefusals(t *testing.T) {
	c := world(t, cloud.Hypervisor)
	want(t, c.SetAttachLimit("a", 1), nil)
	for _, d := range []cloud.Disk{{ID: "far", Zones: []string{"z2"}}, {ID: "spare"}} {
		_, err := c.AddDisk(d)
		want(t, err, nil)
	}
	for refusal, try := range map[error][2]string{
		cloud.ErrInUse: {"d", "b"}, cloud.ErrAlreadyAttached: {"d", "a"}, cloud.ErrWrongZone: {"far", "b"},
		cloud.ErrAttachLimit: {"spare", "a"}, cloud.ErrDiskNotFound: {"none", "a"}, cloud.ErrMachineNotFound: {"spare", "none"},
	} {
		want(t, outcome(c.Attach(try[0], cloud.Attachment{Machine: try[1]})), refusal)
	}
}

func TestOnlyForceOvertakesAHungDetach(t *testing.T) {
	c := world(t, cloud.Hypervisor)
	lift := c.AddRule(cloud.Rule{Kind: cloud.OpDetach, Hang: true})
	hung, err := c.Detach("d", "a")
	want(t, err, nil)
	lift()
	if again, _ := c.Detach("d", "a"); again.ID != hung.ID || again.Done {
		t.Fatalf("a second detach gave %+v", again)
	}
	want(t, c.Write("d", "a", 0, "x"), nil)
	want(t, outcome(c.ForceDetach("d", "a")), nil)
	want(t, c.Wait(t.Context(), hung.ID), cloud.ErrSuperseded)
	want(t, c.Write("d", "a", 0, "x"), cloud.ErrNotAttached)
}

func TestAFailedOperationIsUndone(t *testing.T) {
	c, broken := world(t, cloud.Hypervisor), errors.New("broken")
	c.AddRule(cloud.Rule{Fail: broken, Times: 2})
	want(t, outcome(c.Detach("d", "a")), broken)
	want(t, outcome(c.PowerOff("a")), broken)
	wantState(t, c, cloud.Running)
	if d, _ := c.Disk("d"); d.Attachments[0].State != cloud.Attached {
		t.Fatalf("the disk is left %s", d.Attachments[0].State)
	}
	want(t, outcome(c.Detach("d", "a")), nil)
}

func TestPowerTakesTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := world(t, cloud.Hypervisor)
		want(t, c.SetOffDelay("a", time.Minute), nil)
		c.AddRule(cloud.Rule{Kind: cloud.OpPowerOff, Delay: time.Minute})
		op, err := c.PowerOff("a")
		want(t, err, nil)
		want(t, c.Write("d", "a", 0, "x"), nil)
		want(t, c.Wait(t.Context(), op.ID), nil)
		want(t, c.Write("d", "a", 0, "x"), cloud.ErrMachineState)
		wantState(t, c, cloud.Stopping)
		time.Sleep(61 * time.Second)
		wantState(t, c, cloud.Stopped)

		// A machine that is back before the cloud noticed must never be called off.
		want(t, errors.Join(outcome(c.PowerOn("a")), c.PowerLost("a"), c.SetState("a", cloud.Running)), nil)
		time.Sleep(time.Hour)
		wantState(t, c, cloud.Running)
	})
}

func TestASessionLingers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := world(t, cloud.ISCSI)
		want(t, errors.Join(c.SetSessionLinger("d", time.Minute), c.Logout("d", "a")), nil)
		want(t, outcome(c.Detach("d", "a")), cloud.ErrSessionOpen)
		time.Sleep(61 * time.Second)
		want(t, outcome(c.Detach("d", "a")), nil)
	})
}

func TestARecreatedMachineIsAnother(t *testing.T) {
	c := world(t, cloud.Hypervisor)
	old, _ := c.Machine("a")
	want(t, errors.Join(c.SetDeleteOnTermination("d", "a", true), c.RemoveMachine("a")), nil)
	again, err := c.AddMachine(cloud.Machine{ID: "a"})
	want(t, err, nil)
	if _, kept := c.Disk("d"); kept || again.Incarnation == old.Incarnation {
		t.Fatalf("disk kept: %v; incarnations %d and %d", kept, old.Incarnation, again.Incarnation)
	}
}

func TestFaultsKeepToTheirPathAndCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := cloud.New()
		c.SetFault(cloud.API, cloud.Denied, "detach")
		want(t, c.Admit(t.Context(), cloud.API, "detach"), cloud.ErrDenied)
		want(t, c.Admit(t.Context(), cloud.API, "read"), nil)
		want(t, c.Admit(t.Context(), cloud.Driver, "detach"), nil)

		c.SetFault(cloud.API, cloud.Hanging)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		want(t, c.Admit(ctx, cloud.API, "read"), context.DeadlineExceeded)
		time.AfterFunc(time.Minute, func() { c.SetFault(cloud.API, cloud.Healthy) })
		want(t, c.Admit(t.Context(), cloud.API, "read"), nil)
		if calls := c.Calls(cloud.API); calls != 4 {
			t.Fatalf("counted %d calls, want 4", calls)
		}
	})
}
