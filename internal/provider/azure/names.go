package azure

import (
	"regexp"
	"strconv"
	"strings"

	"unmoor.io/unmoor/internal/provider/iaas"
)

var resourceID = regexp.MustCompile(`(?i)^/subscriptions/([\w-]+)/resourceGroups/([^/]*[^/.])/providers/Microsoft\.Compute/` +
	`(?:virtualMachineScaleSets/(\w[\w.-]*)/)?(disks|virtualMachines)/(\w[\w.-]*)$`)

// resource is a disk or a machine. Azure ignores the case of every part.
type resource struct {
	subscription, group string
	// scaleSet is set for a member of a uniform scale set, whose name is its index.
	scaleSet string
	isDisk   bool
	name     string
}

// parse returns the zero resource for anything that is not a resource id.
func parse(id string) resource {
	m := resourceID.FindStringSubmatch(id)
	if m == nil {
		return resource{}
	}
	r := resource{strings.ToLower(m[1]), m[2], m[3], strings.EqualFold(m[4], "disks"), m[5]}
	if r.scaleSet != "" {
		// A disk names its holder <set>_<index>, where a providerID has only the index.
		index := strings.TrimPrefix(strings.ToLower(r.name), strings.ToLower(r.scaleSet)+"_")
		if _, err := strconv.ParseUint(index, 10, 64); err == nil {
			r.name = index
		} else {
			// A member of a flexible scale set is an ordinary machine.
			r.scaleSet = ""
		}
	}
	return r
}

func (r resource) String() string {
	prefix := "/subscriptions/" + r.subscription + "/resourceGroups/" + r.group + "/providers/Microsoft.Compute/"
	switch {
	case r.name == "":
		return ""
	case r.isDisk:
		return prefix + "disks/" + r.name
	case r.scaleSet != "":
		return prefix + "virtualMachineScaleSets/" + r.scaleSet + "/virtualMachines/" + r.name
	}
	return prefix + "virtualMachines/" + r.name
}

func parseDisk(handle string) (iaas.Ref, bool) {
	r := parse(handle)
	return iaas.Ref{Scope: r.subscription, ID: r.String()}, r.isDisk
}

func parseMachine(id string) (iaas.Ref, bool) {
	r := parse(id)
	return iaas.Ref{Scope: r.subscription, ID: r.String()}, r.name != "" && !r.isDisk
}
