package driver_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/container-storage-interface/spec/lib/go/csi"

	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
)

// rig is a driver with one disk and two machines.
type rig struct {
	*driver.Account
	id         driver.Identity
	controller *driver.Controller
	disk       cloud.Disk
	a, b       cloud.Machine
}

func newRig(t *testing.T, id driver.Identity) rig {
	r := rig{Account: driver.NewAccount("test"), id: id, controller: driver.NewController(id)}
	r.controller.Serve(r.Account)
	r.a, r.b = addMachine(t, id, r.Account, "a"), addMachine(t, id, r.Account, "b")
	var err error
	if r.disk, err = r.CreateDisk(t.Context(), id, cloud.Disk{Name: "data", Zones: id.Platform.Zones[:1]}); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r rig) attach(m cloud.Machine) error {
	ctx, cancel := context.WithTimeout(context.Background(), r.id.Timeout)
	defer cancel()
	_, err := r.controller.ControllerPublishVolume(ctx, &csi.ControllerPublishVolumeRequest{
		VolumeId: r.id.Handle(r.disk), NodeId: r.id.NodeID(m), VolumeCapability: &csi.VolumeCapability{},
	})
	return err
}

func (r rig) detach(m cloud.Machine) error {
	_, err := r.controller.ControllerUnpublishVolume(context.Background(), &csi.ControllerUnpublishVolumeRequest{VolumeId: r.id.Handle(r.disk), NodeId: r.id.NodeID(m)})
	return err
}

func (r rig) stage(m cloud.Machine) error {
	return driver.NewNode(r.id, r.Account, m, folders{}).Stage(context.Background(), r.disk.ID)
}

func TestEachDriverWordsFailuresAsTheRealOneDoes(t *testing.T) {
	elsewhere := func(r rig) error { return errors.Join(r.attach(r.a), r.attach(r.b)) }
	twice := func(r rig) error { return errors.Join(r.attach(r.a), r.attach(r.a)) }
	unattached := func(r rig) error { return r.detach(r.a) }
	loggedIn := func(r rig) error { return errors.Join(r.attach(r.a), r.stage(r.a), r.detach(r.a)) }
	twoClients := func(r rig) error { return errors.Join(r.stage(r.a), r.stage(r.b)) }
	phantom := func(r rig) error { return r.stage(r.a) }
	hangs := func(r rig) error {
		r.Cloud.AddRule(cloud.Rule{Kind: cloud.OpAttach, Hang: true})
		return r.attach(r.a)
	}
	faulty := func(fault cloud.Fault) func(rig) error {
		return func(r rig) error {
			r.Cloud.SetFault(cloud.Driver, fault)
			return r.attach(r.a)
		}
	}
	const success = "<nil>"
	for _, test := range []struct {
		id   driver.Identity
		try  func(rig) error
		want string
	}{
		{driver.EBS(), elsewhere, "api error VolumeInUse: vol-0"},
		{driver.EBS(), twice, success},
		{driver.EBS(), hangs, "stuck in attaching state for longer than 1m30s"},
		{driver.EBS(), faulty(cloud.Throttled), "RequestLimitExceeded"},
		{driver.EBS(), faulty(cloud.Denied), "UnauthorizedOperation"},
		{driver.EBS(), phantom, "failed to find device path"},
		{driver.PD(), elsewhere, "is already being used by 'projects/lab/zones/us-central1-a/instances/a'"},
		{driver.PD(), faulty(cloud.Throttled), "Error 403: Rate Limit Exceeded"},
		{driver.PD(), unattached, success},
		{driver.DigitalOcean(), elsewhere, "is attached to the wrong droplet"},
		{driver.DigitalOcean(), hangs, "code = DeadlineExceeded desc = context deadline exceeded"},
		{driver.Packet(), elsewhere, "Attached to wrong device"},
		{driver.Packet(), twice, "/attachments: 422 Instance is already attached to this volume"},
		{driver.Packet(), unattached, "cannot detach unattached volume"},
		{driver.Packet(), loggedIn, "422 Cannot detach since volume is actively being used"},
		{driver.RBD(), elsewhere, success},
		{driver.RBD(), twoClients, "is still being used"},
		{driver.Unguarded(), twoClients, success},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := fmt.Sprint(test.try(newRig(t, test.id))); !strings.Contains(got, test.want) {
				t.Errorf("%s said %q, want %q", test.id.Name, got, test.want)
			}
		})
	}
}
