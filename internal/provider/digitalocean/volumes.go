package digitalocean

import (
	"context"
	"strconv"

	"github.com/digitalocean/godo"

	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/provider/iaas"
	"unmoor.io/unmoor/internal/snapshot"
)

func (a api) volume(ctx context.Context, id string) (iaas.Disk, error) {
	volume, _, err := a.client.Storage.GetVolume(ctx, id)
	if err != nil || volume == nil {
		return iaas.Disk{}, classify(err)
	}
	return toDisk(volume), nil
}

func (a api) volumes(ctx context.Context, _ []string) ([]iaas.Disk, error) {
	return allPages(func(page *godo.ListOptions) ([]godo.Volume, *godo.Response, error) {
		return a.client.Storage.ListVolumes(ctx, &godo.ListVolumeParams{ListOptions: page})
	}, toDisk)
}

func toDisk(volume *godo.Volume) iaas.Disk {
	disk := iaas.Disk{ID: volume.ID, DiskFact: snapshot.DiskFact{Cutoff: snapshot.HypervisorDetach}}
	if volume.Region != nil {
		disk.Zones = []string{volume.Region.Slug}
	}
	for _, droplet := range volume.DropletIDs {
		disk.Holders = append(disk.Holders, snapshot.Holder{Machine: strconv.Itoa(droplet), State: snapshot.Attached})
	}
	return disk
}

func (a api) detach(ctx context.Context, volume, machine string, _ bool) (iaas.Operation, error) {
	droplet, err := strconv.Atoi(machine)
	if err != nil {
		return nil, provider.Mark(err, provider.ErrRejected)
	}
	action, _, err := a.client.StorageActions.DetachByDropletID(ctx, volume, droplet)
	return follow(action, func(ctx context.Context, id int) (*godo.Action, *godo.Response, error) {
		return a.client.StorageActions.Get(ctx, volume, id)
	}), classify(err)
}
