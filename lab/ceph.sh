# Starts one monitor and one in-memory OSD. Arguments: folder, log folder, address, pool.
set -eu
cd "$1"
export CEPH_CONF="$1/ceph.conf"
fsid=$(cat /proc/sys/kernel/random/uuid)
cat >ceph.conf <<CONF
[global]
fsid = $fsid
mon host = [v2:$3:3300,v1:$3:6789]
keyring = $1/keyring
run dir = $1/data
crash dir = $1/data/crash
admin socket = ""
log file = ""
mon cluster log file = ""
osd objectstore = memstore
osd pool default size = 1
osd pool default pg autoscale mode = off
osd crush chooseleaf type = 0
osd class update on start = false
mon data avail crit = 0
auth allow insecure global id reclaim = false
ms async op threads = 1
[mon]
mon data = $1/data/mon
log file = $2/ceph-mon.log
paxos propose interval = 0.1
[osd]
osd data = $1/data/osd
log file = $2/ceph-osd.log
public addr = $3
osd op num shards = 1
CONF

mkdir data
mount -t tmpfs tmpfs data
mkdir data/osd
ceph-authtool --create-keyring keyring --gen-key --name mon. --cap mon 'allow *'
ceph-authtool keyring --gen-key --name client.admin --cap mon 'allow *' --cap osd 'allow *' --cap mgr 'allow *'
ceph-authtool keyring --gen-key --name osd.0 --cap mon 'allow profile osd' --cap osd 'allow *'
monmaptool --create --fsid "$fsid" --addv a "[v2:$3:3300,v1:$3:6789]" data/monmap
ceph-mon --mkfs --id a --monmap data/monmap --keyring keyring
cp keyring data/mon/keyring
ceph-mon --id a

osd=$(cat /proc/sys/kernel/random/uuid)
ceph osd new "$osd" 0
ceph-osd --mkfs --id 0 --osd-uuid "$osd" --no-mon-config
ceph-osd --id 0
ceph osd pool create "$4" 4
rbd pool init "$4"
