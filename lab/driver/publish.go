package driver

import (
	"context"
	"errors"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/status"

	"unmoor.io/unmoor/lab/cloud"
)

var errOutOfPatience = errors.New("gave up on the attach")

// isGone is true of the answers that look like "not found".
func isGone(err error) bool {
	return errors.Is(err, cloud.ErrDiskNotFound) || errors.Is(err, cloud.ErrMachineNotFound) || errors.Is(err, cloud.ErrWrongScope)
}

// isDetached is true of the answers that most drivers take for a finished detach.
func isDetached(err error) bool { return isGone(err) || errors.Is(err, cloud.ErrNotAttached) }

// ControllerPublishVolume implements csi.ControllerServer.
func (c *Controller) ControllerPublishVolume(ctx context.Context, req *csi.ControllerPublishVolumeRequest) (*csi.ControllerPublishVolumeResponse, error) {
	if req.GetVolumeId() == "" || req.GetNodeId() == "" || req.GetVolumeCapability() == nil {
		return nil, missingArgument("volume id, node id and capability")
	}
	if err := c.change(ctx, "ControllerPublishVolume", req.GetVolumeId(), req.GetNodeId(), c.attach, c.id.attachError); err != nil {
		return nil, err
	}
	return &csi.ControllerPublishVolumeResponse{}, nil
}

// ControllerUnpublishVolume implements csi.ControllerServer.
func (c *Controller) ControllerUnpublishVolume(ctx context.Context, req *csi.ControllerUnpublishVolumeRequest) (*csi.ControllerUnpublishVolumeResponse, error) {
	if req.GetVolumeId() == "" {
		return nil, missingArgument("volume id")
	}
	if err := c.change(ctx, "ControllerUnpublishVolume", req.GetVolumeId(), req.GetNodeId(), detach, c.id.detachError); err != nil {
		return nil, err
	}
	return &csi.ControllerUnpublishVolumeResponse{}, nil
}

type action func(context.Context, *cloud.Cloud, cloud.Disk, cloud.Machine) error

// change finds a disk and a machine, acts on them, and words any failure.
func (c *Controller) change(ctx context.Context, call, handle, nodeID string, act action, word func(failure) error) error {
	account, disk := c.find(c.id.diskID(handle))
	f := failure{err: cloud.ErrDiskNotFound, disk: disk, machine: cloud.Machine{ID: nodeID}}
	if account == nil {
		return word(f)
	}
	f.err = cloud.ErrMachineNotFound
	for _, m := range account.Cloud.Machines() {
		if c.id.NodeID(m) == nodeID {
			f.machine, f.err = m, nil
		} else if _, holds := disk.AttachmentTo(m.ID); holds {
			f.holder = m
		}
	}
	if err := account.Cloud.Admit(ctx, cloud.Driver, call); err != nil {
		f.err = err
	}
	if f.err == nil && disk.Kind != cloud.Network {
		f.err = act(ctx, account.Cloud, disk, f.machine)
	}
	switch {
	case f.err == nil:
		return nil
	case ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	}
	return word(f)
}

func (c *Controller) attach(ctx context.Context, model *cloud.Cloud, d cloud.Disk, m cloud.Machine) error {
	if c.id.patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.id.patience, errOutOfPatience)
		defer cancel()
	}
	op, err := model.Attach(d.ID, cloud.Attachment{Machine: m.ID, Device: c.freeDevice(model, d)})
	switch {
	case err == nil:
		err = model.Wait(ctx, op.ID)
	case errors.Is(err, cloud.ErrAlreadyAttached):
		err = awaitEarlierAttach(ctx, model, d.ID, m.ID)
	}
	if err != nil && errors.Is(context.Cause(ctx), errOutOfPatience) {
		_, err = model.Detach(d.ID, m.ID)
		return errors.Join(errOutOfPatience, err)
	}
	return err
}

// freeDevice numbers the disk among all in the account, so that attaches which
// run at the same time cannot choose one name.
func (c *Controller) freeDevice(model *cloud.Cloud, d cloud.Disk) string {
	older := 0
	for _, other := range model.Disks() {
		if other.Created.Before(d.Created) {
			older++
		}
	}
	return c.id.device(d, older)
}

func awaitEarlierAttach(ctx context.Context, model *cloud.Cloud, diskID, machineID string) error {
	var state cloud.AttachmentState
	err := poll(ctx, func() bool {
		d, _ := model.Disk(diskID)
		a, _ := d.AttachmentTo(machineID)
		state = a.State
		return state != cloud.Attaching
	})
	switch {
	case err != nil:
		return err
	case state == cloud.Attached:
		return cloud.ErrAlreadyAttached
	}
	return cloud.ErrSuperseded
}

func detach(ctx context.Context, model *cloud.Cloud, d cloud.Disk, m cloud.Machine) error {
	op, err := model.Detach(d.ID, m.ID)
	if err != nil {
		return err
	}
	return model.Wait(ctx, op.ID)
}
