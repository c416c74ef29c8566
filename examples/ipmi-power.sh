#!/bin/sh
# A power program for machines with a BMC: unmoor fix --power-program ./ipmi-power.sh
#
# IPMI_INVENTORY names a file with one line for each machine:
#
#   <the Node's status.nodeInfo.systemUUID> <BMC address> [<BMC's GUID, if it differs>]
#
# IPMI_USER and IPMI_PASSWORD log in to the BMC.
set -eu

fail() { echo "$2" >&2; exit "$1"; }

[ "${UNMOOR_API_VERSION:-}" = unmoor.io/power/v1 ] || fail 3 "this script speaks unmoor.io/power/v1"
uuid=$(printf %s "${UNMOOR_SYSTEM_UUID:-}" | tr A-F a-f)
case $uuid in
'' | *[!0-9a-f-]*) fail 3 "the machine's system UUID is not known" ;;
esac

# Look up by UUID, never by name: a new machine can take over a node's name.
line=$(awk -v uuid="$uuid" '{ sub(/\r$/, ""); sub(/#.*/, "") } tolower($1) == uuid { print $2, $3 }' "${IPMI_INVENTORY:?}")
[ -n "$line" ] || fail 3 "$uuid is not in $IPMI_INVENTORY"
[ "$(printf '%s\n' "$line" | wc -l)" -eq 1 ] || fail 1 "$uuid is in $IPMI_INVENTORY more than once"
bmc=${line% *}
guid=${line#* }

# -E takes the password from IPMI_PASSWORD, which keeps it out of the process list.
ipmi() { ipmitool -I lanplus -N 2 -R 2 -H "$bmc" -U "${IPMI_USER:?}" -E "$@"; }

# Vendors disagree on a GUID's byte order, so compare the bytes in sorted order.
bytes() { printf '%s\n' "$1" | tr -d ' -' | tr A-F a-f | fold -w 2 | sort | tr -d '\n'; }

# A BMC's address can move to another machine, so ask who answers there.
found=$(ipmi mc guid | sed -n 's/^System GUID *: *//p')
[ "$(bytes "$found")" = "$(bytes "${guid:-$uuid}")" ] || fail 1 "the BMC at $bmc has GUID '$found', not ${guid:-$uuid}"

case ${1:-} in
status)
	state=$(ipmi chassis power status)
	case $state in
	'Chassis Power is on') power=on ;;
	'Chassis Power is off') power=off ;;
	*) power=unknown ;;
	esac
	printf '{"apiVersion":"unmoor.io/power/v1","systemUUID":"%s","power":"%s","canPowerOff":true}\n' "$uuid" "$power"
	;;
off) ipmi chassis power off ;;
*) fail 3 "usage: $0 status|off" ;;
esac
