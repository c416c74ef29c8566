package ceph

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
)

// cluster is what the monitors say about the whole cluster.
type cluster struct {
	fsid      string
	pools     map[int64]string
	monitors  []string
	servers   []string
	blocklist blocklist
}

type addressVector struct {
	Addrvec []daemonAddress
}

type daemonAddress struct{ Addr string }

func (v addressVector) texts() []string {
	texts := make([]string, len(v.Addrvec))
	for i, a := range v.Addrvec {
		texts[i] = a.Addr
	}
	return texts
}

// osdMap carries the blocklist too, in one document from one epoch, whereas
// `osd blocklist ls` prints two JSON arrays in a row.
type osdMap struct {
	FSID  string
	Pools []struct {
		Pool int64
		Name string `json:"pool_name"`
	}
	OSDs []struct {
		Public     string        `json:"public_addr"`
		Cluster    string        `json:"cluster_addr"`
		AllPublic  addressVector `json:"public_addrs"`
		AllCluster addressVector `json:"cluster_addrs"`
	}
	Blocklist map[string]string
	// Blacklist is its name before Ceph 16.
	Blacklist map[string]string
	Ranges    map[string]string `json:"range_blocklist"`
}

type monitorMap struct {
	Mons []struct {
		Addr string
		All  addressVector `json:"public_addrs"`
	}
}

type managerMap struct {
	Active string `json:"active_addr"`
}

type filesystemMap struct {
	Standbys    []daemonAddress
	Filesystems []struct {
		MDSMap struct{ Info map[string]daemonAddress }
	}
}

func (p programs) readOSDMap(ctx context.Context) (osdMap, error) {
	var m osdMap
	if err := p.query(ctx, &m, "ceph", "osd", "dump"); err != nil {
		return m, err
	}
	if m.FSID == "" {
		return m, errors.New("ceph osd: the answer is not an OSD map")
	}
	return m, nil
}

func (p programs) readCluster(ctx context.Context) (*cluster, error) {
	var (
		osds        osdMap
		monitors    monitorMap
		managers    managerMap
		filesystems filesystemMap
	)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { osds, err = p.readOSDMap(ctx); return err })
	group.Go(func() error { return p.query(ctx, &monitors, "ceph", "mon", "dump") })
	group.Go(func() error { return p.query(ctx, &managers, "ceph", "mgr", "dump") })
	group.Go(func() error { return p.query(ctx, &filesystems, "ceph", "fs", "dump") })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	c := &cluster{fsid: osds.FSID, pools: map[int64]string{}, blocklist: osds.blocklist()}
	for _, pool := range osds.Pools {
		c.pools[pool.Pool] = pool.Name
	}
	for _, monitor := range monitors.Mons {
		c.monitors = append(append(c.monitors, monitor.Addr), monitor.All.texts()...)
	}
	c.servers = hostsOf(slices.Concat(c.monitors, osds.daemons(), filesystems.daemons(), []string{managers.Active}))
	return c, nil
}

func (m osdMap) daemons() []string {
	var texts []string
	for _, osd := range m.OSDs {
		texts = append(texts, slices.Concat([]string{osd.Public, osd.Cluster}, osd.AllPublic.texts(), osd.AllCluster.texts())...)
	}
	return texts
}

func (m filesystemMap) daemons() []string {
	texts := addressVector{m.Standbys}.texts()
	for _, filesystem := range m.Filesystems {
		for _, daemon := range filesystem.MDSMap.Info {
			texts = append(texts, daemon.Addr)
		}
	}
	return texts
}

func (c *cluster) hasMonitor(text string) bool {
	wanted, err := parseEntity(text)
	return err == nil && slices.ContainsFunc(c.monitors, func(monitor string) bool {
		have, err := parseEntity(monitor)
		return err == nil && have.ip == wanted.ip && (wanted.port == 0 || have.port == wanted.port)
	})
}
