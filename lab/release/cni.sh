#!/bin/sh
# A CNI plugin. It gives a pod an address on the cluster's bridge, for which its node answers.
set -eu
cat >/dev/null
case $CNI_COMMAND in
VERSION) exec echo '{"cniVersion": "0.3.1", "supportedVersions": ["0.3.1"]}' ;;
ADD) ;;
*) exit 0 ;; # the cable goes with the pod's namespace
esac
in_pod() { nsenter --net="$CNI_NETNS" "$@"; }

if [ "$CNI_IFNAME" = lo ]; then
	in_pod ip link set lo up
	exec echo '{"cniVersion": "0.3.1"}'
fi

serial=128
until mkdir "/run/pod-$serial" 2>/dev/null; do serial=$((serial + 1)); done
node=$(ip -4 -brief address show eth0 | sed 's|.* \(.*\)/.*|\1|')
pod=10.77.$serial.${node##*.}

echo 1 >/proc/sys/net/ipv4/ip_forward
echo 0 >/proc/sys/net/ipv4/neigh/eth0/proxy_delay
ip link add "pod$serial" up type veth peer name "$CNI_IFNAME" netns "${CNI_NETNS##*/}"
in_pod ip address add "$pod/32" dev "$CNI_IFNAME"
in_pod ip link set "$CNI_IFNAME" up
in_pod ip route add default via "$node" dev "$CNI_IFNAME" onlink
ip route add "$pod/32" dev "pod$serial" src "$node"
ip neighbour replace proxy "$pod" dev eth0
printf '{"cniVersion": "0.3.1", "interfaces": [{"name": "%s", "sandbox": "%s"}], "ips": [{"version": "4", "address": "%s/32", "interface": 0}]}\n' \
	"$CNI_IFNAME" "$CNI_NETNS" "$pod"
