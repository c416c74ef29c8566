# Turns a fresh set of namespaces into a machine. Arguments: host name, boot ID.
set -eu
cd "$(dirname "$0")"
hostname "$1"

mount -t tmpfs -o mode=755 run /run
mount -t tmpfs -o mode=755 log /var/log
mount --bind ../disk /var/lib
mkdir -p /var/lib/kubelet/plugins /var/lib/kubelet/plugins_registry /run/machine /run/kernel
mount --bind . /run/machine
mount --bind /var/lib/kubelet /var/lib/kubelet
mount --make-rshared /var/lib/kubelet

echo "$2" >/run/kernel/boot_id
mount --bind /run/kernel/boot_id /proc/sys/kernel/random/boot_id
for file in /etc/machine-id /sys/class/dmi/id/product_uuid; do
	[ ! -e $file ] || mount --bind machine-id $file
done

# The kubelet sets these for the whole kernel, whatever its namespaces. It gets copies.
for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops \
	kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
	copy=/run/kernel/${setting##*/}
	cat /proc/sys/$setting >"$copy"
	mount --bind "$copy" /proc/sys/$setting
done
