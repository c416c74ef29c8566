package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/internal/snapshot"
)

// cluster is a snapshot with the memory of one diagnosis. Each index is built when
// it is first needed, so that a question about one claim stays cheap.
type cluster struct {
	*snapshot.Snapshot

	claims    map[snapshot.Key]*subject
	inline    map[string]*subject
	leftovers map[*snapshot.Pod]*draft

	newestLease    *time.Time
	attacherLeases map[string]*snapshot.Lease
	volumeByClaim  map[snapshot.Key]*snapshot.Volume
	nodesByVolume  map[string][]*snapshot.Node
	nodesByAddress map[string][]string
	nodesByReach   map[string][]*snapshot.Node
	registered     map[string]bool
	stops          map[string][]*snapshot.Event
	loads          map[nodeDriver]load
}

func newCluster(s *snapshot.Snapshot) *cluster {
	return &cluster{Snapshot: s, claims: map[snapshot.Key]*subject{}}
}

// past reports whether the wait that began at the moment is over.
func (c *cluster) past(moment time.Time, wait time.Duration) bool { return c.At.Sub(moment) >= wait }

// heartbeat returns the newest renewal of any node's Lease. Nodes are compared with
// each other, so an old dump or a wrong clock does not make them all look dead.
func (c *cluster) heartbeat() time.Time {
	if c.newestLease == nil {
		var newest time.Time
		for lease := range c.Leases.Unordered() {
			if lease.Namespace == snapshot.NodeLeaseNamespace {
				newest = latest(newest, lease.Renewed)
			}
		}
		c.newestLease = new(earliest(newest, c.At))
		if newest.IsZero() {
			c.newestLease = &newest
		}
	}
	return *c.newestLease
}

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9-]`)

// attacherLease returns the Lease of the driver's attacher, or nil. It has none
// when it runs without leader election.
func (c *cluster) attacherLease(driver string) *snapshot.Lease {
	const prefix = "external-attacher-leader-"
	if c.attacherLeases == nil {
		c.attacherLeases = map[string]*snapshot.Lease{}
		for lease := range c.Leases.Unordered() {
			if !strings.HasPrefix(lease.Name, prefix) {
				continue
			}
			old := c.attacherLeases[lease.Name]
			if old == nil || lease.Renewed.After(old.Renewed) || lease.Renewed.Equal(old.Renewed) && lease.Namespace < old.Namespace {
				c.attacherLeases[lease.Name] = lease
			}
		}
	}
	return c.attacherLeases[prefix+unsafeInName.ReplaceAllString(driver, "-")]
}

// attacherStale reports whether the driver's attacher has stopped renewing its Lease.
func (c *cluster) attacherStale(driver string) bool {
	lease := c.attacherLease(driver)
	if lease == nil || !c.past(lease.Renewed, attacherExpired) {
		return false
	}
	// If the nodes' Leases are as old, the Leases were only read earlier than the rest.
	return c.heartbeat().IsZero() || c.heartbeat().Sub(lease.Renewed) >= attacherExpired-leaseOverdue
}

// volumeBoundTo finds a claim's volume from the volume's side.
func (c *cluster) volumeBoundTo(claim snapshot.Key) *snapshot.Volume {
	if c.volumeByClaim == nil {
		c.volumeByClaim = map[snapshot.Key]*snapshot.Volume{}
		for _, pv := range c.Volumes.All() {
			if pv.Phase != corev1.VolumeReleased && pv.Phase != corev1.VolumeFailed {
				c.volumeByClaim[pv.Claim] = pv
			}
		}
	}
	return c.volumeByClaim[claim]
}

// nodesListing returns the nodes whose status has a volume with the same last word as the name.
func (c *cluster) nodesListing(name string) []*snapshot.Node {
	if c.nodesByVolume == nil {
		c.nodesByVolume = map[string][]*snapshot.Node{}
		for _, node := range c.Nodes.All() {
			for _, entry := range slices.Concat(node.Attached, node.InUse) {
				word := lastWord(entry)
				if nodes := c.nodesByVolume[word]; len(nodes) == 0 || nodes[len(nodes)-1] != node {
					c.nodesByVolume[word] = append(nodes, node)
				}
			}
		}
	}
	return c.nodesByVolume[lastWord(name)]
}

func lastWord(name string) string { return name[strings.LastIndexAny(name, "/^")+1:] }

// registeredDrivers returns the drivers that some node has.
func (c *cluster) registeredDrivers() map[string]bool {
	if c.registered == nil {
		c.registered = map[string]bool{}
		for node := range c.CSINodes.Unordered() {
			for _, driver := range node.Drivers {
				c.registered[driver.Name] = true
			}
		}
	}
	return c.registered
}

type nodeDriver struct{ node, driver string }

// load counts a driver's attachments on a node.
type load struct{ attached, failing int }

func (c *cluster) loadOn(node, driver string) load {
	if c.loads == nil {
		c.loads = map[nodeDriver]load{}
		for va := range c.Attachments.Unordered() {
			key := nodeDriver{va.Node, va.Driver}
			l := c.loads[key]
			if va.Attached {
				l.attached++
			} else if va.AttachError != nil {
				l.failing++
			}
			c.loads[key] = l
		}
	}
	return c.loads[nodeDriver{node, driver}]
}

func latest(moments ...time.Time) time.Time { return slices.MaxFunc(moments, time.Time.Compare) }

// earliest leaves out moments that are not known.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
