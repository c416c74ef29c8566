package driver

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"unmoor.io/unmoor/lab/cloud"
)

// AccountParameter is the StorageClass parameter that names the account of new
// disks. Without it they go to the first.
const AccountParameter = "account"

// Controller is the CSI controller service.
type Controller struct {
	csi.UnimplementedControllerServer
	id Identity

	mu       sync.Mutex
	accounts []*Account
}

// NewController returns a controller that serves no account yet.
func NewController(id Identity) *Controller { return &Controller{id: id} }

// Serve adds an account. Disk ids must not repeat between accounts.
func (c *Controller) Serve(a *Account) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accounts = append(c.accounts, a)
}

func (c *Controller) served() []*Account {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.accounts
}

// find returns a nil account, and a disk with only its id, if no account has it.
func (c *Controller) find(diskID string) (*Account, cloud.Disk) {
	for _, a := range c.served() {
		if d, ok := a.Cloud.Disk(diskID); ok {
			return a, d
		}
	}
	return nil, cloud.Disk{ID: diskID}
}

// ControllerGetCapabilities implements csi.ControllerServer.
func (c *Controller) ControllerGetCapabilities(context.Context, *csi.ControllerGetCapabilitiesRequest) (*csi.ControllerGetCapabilitiesResponse, error) {
	calls := []csi.ControllerServiceCapability_RPC_Type{
		csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME,
		csi.ControllerServiceCapability_RPC_PUBLISH_UNPUBLISH_VOLUME,
		csi.ControllerServiceCapability_RPC_LIST_VOLUMES,
	}
	if c.id.Sweep > 0 {
		calls = append(calls, csi.ControllerServiceCapability_RPC_LIST_VOLUMES_PUBLISHED_NODES)
	}
	reply := &csi.ControllerGetCapabilitiesResponse{}
	for _, call := range calls {
		reply.Capabilities = append(reply.Capabilities, &csi.ControllerServiceCapability{
			Type: &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: call}},
		})
	}
	return reply, nil
}

// CreateVolume implements csi.ControllerServer.
func (c *Controller) CreateVolume(ctx context.Context, req *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	if req.GetName() == "" || len(req.GetVolumeCapabilities()) == 0 {
		return nil, missingArgument("name and capabilities")
	}
	size := cmp.Or(req.GetCapacityRange().GetRequiredBytes(), 1<<30)
	if a, d := c.find(c.id.newDiskID(req.GetName())); a != nil {
		if d.SizeBytes != size {
			return nil, status.Errorf(codes.AlreadyExists, "volume %s exists with another size", req.GetName())
		}
		return &csi.CreateVolumeResponse{Volume: c.id.Volume(d)}, nil
	}
	accounts, wanted := c.served(), req.GetParameters()[AccountParameter]
	i := slices.IndexFunc(accounts, func(a *Account) bool { return wanted == "" || a.Name == wanted })
	if i < 0 {
		return nil, status.Errorf(codes.InvalidArgument, "no account %q", wanted)
	}
	if err := accounts[i].Cloud.Admit(ctx, cloud.Driver, "CreateVolume"); err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	d, err := accounts[i].CreateDisk(ctx, c.id, cloud.Disk{Name: req.GetName(), SizeBytes: size, Zones: c.zonesFor(req.GetAccessibilityRequirements())})
	if err != nil {
		return nil, status.Error(codes.Internal, err.Error())
	}
	return &csi.CreateVolumeResponse{Volume: c.id.Volume(d)}, nil
}

func (c *Controller) zonesFor(wanted *csi.TopologyRequirement) []string {
	if c.id.TopologyKey == "" {
		return nil
	}
	for _, t := range slices.Concat(wanted.GetPreferred(), wanted.GetRequisite()) {
		if zone := t.GetSegments()[c.id.TopologyKey]; zone != "" {
			return []string{zone}
		}
	}
	return c.id.Platform.Zones[:1]
}

// Volume describes a disk as the driver does.
func (id Identity) Volume(d cloud.Disk) *csi.Volume {
	v := &csi.Volume{VolumeId: id.Handle(d), CapacityBytes: d.SizeBytes, VolumeContext: id.Attributes(d)}
	for _, zone := range d.Zones {
		if t := id.topology(zone); t != nil {
			v.AccessibleTopology = append(v.AccessibleTopology, t)
		}
	}
	return v
}

// DeleteVolume implements csi.ControllerServer.
func (c *Controller) DeleteVolume(ctx context.Context, req *csi.DeleteVolumeRequest) (*csi.DeleteVolumeResponse, error) {
	if req.GetVolumeId() == "" {
		return nil, missingArgument("volume id")
	}
	if a, d := c.find(c.id.diskID(req.GetVolumeId())); a != nil {
		if err := a.Cloud.Admit(ctx, cloud.Driver, "DeleteVolume"); err != nil {
			return nil, status.Error(codes.Internal, err.Error())
		}
		if err := a.Cloud.RemoveDisk(d.ID); err != nil {
			return nil, status.Error(codes.FailedPrecondition, err.Error())
		}
	}
	return &csi.DeleteVolumeResponse{}, nil
}

// ValidateVolumeCapabilities implements csi.ControllerServer.
func (c *Controller) ValidateVolumeCapabilities(_ context.Context, req *csi.ValidateVolumeCapabilitiesRequest) (*csi.ValidateVolumeCapabilitiesResponse, error) {
	if req.GetVolumeId() == "" || len(req.GetVolumeCapabilities()) == 0 {
		return nil, missingArgument("volume id and capabilities")
	}
	if a, _ := c.find(c.id.diskID(req.GetVolumeId())); a == nil {
		return nil, status.Errorf(codes.NotFound, "no volume %s", req.GetVolumeId())
	}
	return &csi.ValidateVolumeCapabilitiesResponse{
		Confirmed: &csi.ValidateVolumeCapabilitiesResponse_Confirmed{VolumeCapabilities: req.GetVolumeCapabilities()},
	}, nil
}

// ListVolumes implements csi.ControllerServer.
func (c *Controller) ListVolumes(_ context.Context, req *csi.ListVolumesRequest) (*csi.ListVolumesResponse, error) {
	var all []*csi.ListVolumesResponse_Entry
	for _, a := range c.served() {
		for _, d := range a.Cloud.Disks() {
			published := &csi.ListVolumesResponse_VolumeStatus{}
			for _, attachment := range d.Attachments {
				m, _ := a.Cloud.Machine(attachment.Machine)
				published.PublishedNodeIds = append(published.PublishedNodeIds, c.id.NodeID(m))
			}
			all = append(all, &csi.ListVolumesResponse_Entry{Volume: c.id.Volume(d), Status: published})
		}
	}
	start, err := strconv.Atoi(cmp.Or(req.GetStartingToken(), "0"))
	if err != nil || start < 0 || start > len(all) {
		return nil, status.Errorf(codes.Aborted, "bad starting token %q", req.GetStartingToken())
	}
	reply := &csi.ListVolumesResponse{Entries: all[start:]}
	if limit := int(req.GetMaxEntries()); limit > 0 && limit < len(reply.Entries) {
		reply.Entries, reply.NextToken = reply.Entries[:limit], strconv.Itoa(start+limit)
	}
	return reply, nil
}
