package azure

import (
	"cmp"
	"context"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"unmoor.io/unmoor/internal/provider/iaas"
	"unmoor.io/unmoor/internal/snapshot"
)

func (a api) machine(ctx context.Context, id string) (iaas.Machine, error) {
	r, view := parse(id), new(armcompute.InstanceViewTypesInstanceView)
	if r.scaleSet != "" {
		vm, err := a.scaleSets.Get(ctx, r.group, r.scaleSet, r.name, &armcompute.VirtualMachineScaleSetVMsClientGetOptions{Expand: view})
		p := value(vm.Properties)
		machine := toMachine(value(vm.ID), value(p.InstanceView).Statuses, p.StorageProfile)
		machine.Incarnation, machine.Created = value(p.VMID), value(p.TimeCreated)
		return machine, classify(err)
	}
	vm, err := a.standalone.Get(ctx, r.group, r.name, &armcompute.VirtualMachinesClientGetOptions{Expand: view})
	p := value(vm.Properties)
	machine := toMachine(value(vm.ID), value(p.InstanceView).Statuses, p.StorageProfile)
	machine.Incarnation, machine.Created = value(p.VMID), value(p.TimeCreated)
	return machine, classify(err)
}

func toMachine(id string, statuses []*armcompute.InstanceViewStatus, storage *armcompute.StorageProfile) iaas.Machine {
	machine := iaas.Machine{ID: parse(id).String()}
	hibernated := false
	for _, status := range statuses {
		switch kind, state, _ := strings.Cut(strings.ToLower(value(value(status).Code)), "/"); kind {
		case "powerstate":
			machine.State = state
		case "hibernationstate":
			hibernated = true
		}
	}
	switch machine.State {
	case "running":
		machine.Power = snapshot.Running
	case "starting", "stopping", "deallocating":
		machine.Power = snapshot.Changing
	case "stopped", "deallocated":
		machine.Power = snapshot.Off
		if hibernated {
			machine.Power, machine.State = snapshot.Suspended, "hibernated"
		}
	}
	for _, disk := range value(storage).DataDisks {
		if value(disk.DeleteOption) == armcompute.DiskDeleteOptionTypesDelete {
			machine.AtRisk = append(machine.AtRisk, cmp.Or(value(value(disk.ManagedDisk).ID), value(disk.Name)))
		}
	}
	return machine
}

func (a api) stop(ctx context.Context, machine string) (iaas.Operation, error) {
	r := parse(machine)
	if r.scaleSet != "" {
		options := &armcompute.VirtualMachineScaleSetVMsClientBeginPowerOffOptions{SkipShutdown: new(true)}
		return follow(a.scaleSets.BeginPowerOff(ctx, r.group, r.scaleSet, r.name, options))
	}
	return follow(a.standalone.BeginPowerOff(ctx, r.group, r.name, &armcompute.VirtualMachinesClientBeginPowerOffOptions{SkipShutdown: new(true)}))
}
