package fake

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"unmoor.io/unmoor/internal/provider/fakeapi"
	"unmoor.io/unmoor/lab/cloud"
)

func placeOf(disk cloud.Disk) string {
	zone := fakeapi.Zone(disk)
	if len(disk.Zones) > 1 {
		return "regions/" + zone[:strings.LastIndexByte(zone, '-')]
	}
	return "zones/" + zone
}

func diskLink(disk cloud.Disk) string { return selfLink + placeOf(disk) + "/disks/" + disk.ID }

func instanceLink(machine cloud.Machine) string {
	return selfLink + "zones/" + machine.Zone + "/instances/" + machine.ID
}

func deviceName(disk cloud.Disk, machine string) string {
	a, _ := disk.AttachmentTo(machine)
	if len(disk.Zones) > 1 && a.Device == disk.ID {
		return disk.ID + "_regional"
	}
	return a.Device
}

func describeDisk(r *http.Request, account *cloud.Cloud, name string) (fakeapi.Object, error) {
	disk, found := account.Disk(name)
	if !found || placeOf(disk) != place(r) {
		return nil, cloud.ErrDiskNotFound
	}
	body := fakeapi.Object{"name": name, "selfLink": diskLink(disk), "status": "READY"}
	body["users"] = fakeapi.Map(disk.Attachments, func(a cloud.Attachment) string {
		machine, _ := account.Machine(a.Machine)
		if machine.ID == "" {
			machine = cloud.Machine{ID: a.Machine, Zone: fakeapi.Zone(disk)}
		}
		return instanceLink(machine)
	})
	if zones := fakeapi.Map(disk.Zones, func(zone string) string { return selfLink + "zones/" + zone }); len(zones) == 1 {
		body["zone"] = zones[0]
	} else {
		body["replicaZones"] = zones
	}
	if disk.MultiAttach {
		body["accessMode"] = "READ_WRITE_MANY"
	}
	return body, nil
}

func findMachine(r *http.Request, account *cloud.Cloud, name string) (cloud.Machine, error) {
	machine, err := fakeapi.Machine(account, name)
	if "zones/"+machine.Zone != place(r) {
		err = cloud.ErrMachineNotFound
	}
	return machine, err
}

func describeInstance(r *http.Request, account *cloud.Cloud, name string) (fakeapi.Object, error) {
	machine, err := findMachine(r, account, name)
	if err != nil {
		return nil, err
	}
	disks := []fakeapi.Object{{"boot": true, "autoDelete": true, "deviceName": "persistent-disk-0", "source": selfLink + place(r) + "/disks/" + name}}
	for _, disk := range account.DisksOn(name) {
		a, _ := disk.AttachmentTo(name)
		disks = append(disks, fakeapi.Object{
			"type": "PERSISTENT", "source": diskLink(disk), "deviceName": deviceName(disk, name), "autoDelete": a.DeleteOnTermination,
		})
	}
	statuses := map[cloud.State]string{
		cloud.Running: "RUNNING", cloud.Stopping: "STOPPING", cloud.Stopped: "TERMINATED", cloud.Hibernated: "SUSPENDED",
	}
	return fakeapi.Object{
		"name": name, "selfLink": instanceLink(machine), "status": statuses[machine.State], "disks": disks,
		"id": strconv.FormatUint(machine.Incarnation, 10), "creationTimestamp": machine.Created.Format(time.RFC3339Nano),
	}, nil
}

func getDisk(w http.ResponseWriter, r *http.Request, account *cloud.Cloud) error {
	body, err := describeDisk(r, account, r.PathValue("name"))
	if err != nil {
		return err
	}
	return fakeapi.JSON(w, http.StatusOK, body)
}

func getInstance(w http.ResponseWriter, r *http.Request, account *cloud.Cloud) error {
	body, err := describeInstance(r, account, r.PathValue("name"))
	if err != nil {
		return err
	}
	return fakeapi.JSON(w, http.StatusOK, body)
}

func listDisks(w http.ResponseWriter, r *http.Request, account *cloud.Cloud) error {
	names := fakeapi.Map(account.Disks(), func(d cloud.Disk) string { return d.ID })
	return list(w, r, names, func(name string) (fakeapi.Object, error) { return describeDisk(r, account, name) })
}

func listInstances(w http.ResponseWriter, r *http.Request, account *cloud.Cloud) error {
	names := fakeapi.Map(account.Machines(), func(m cloud.Machine) string { return m.ID })
	return list(w, r, names, func(name string) (fakeapi.Object, error) { return describeInstance(r, account, name) })
}
