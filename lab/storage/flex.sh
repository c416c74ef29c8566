#!/bin/sh
# The kubelet's flex driver. Like Rook's, it hands each call to an agent.
agent=/var/lib/kubelet/rook-agent
case $1 in
init)
	echo '{"status":"Success","capabilities":{"attach":false,"fsGroup":false}}'
	;;
mount | unmount)
	mkfifo "$agent/reply-$$"
	printf '%s\t%s\t%s\t%s\n' "reply-$$" "$1" "$2" "${3-}" >"$agent/calls"
	read -r reply <"$agent/reply-$$"
	rm "$agent/reply-$$"
	printf '%s\n' "$reply"
	;;
*)
	echo '{"status":"Not supported"}'
	exit 1
	;;
esac
