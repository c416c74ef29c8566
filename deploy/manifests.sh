#!/bin/sh
# Prints the chart as plain manifests. Arguments go to helm, such as --set mode=auto.
set -eu
cat <<'END'
# Generated from deploy/chart/unmoor by `make manifests`. It needs Kubernetes 1.30.
apiVersion: v1
kind: Namespace
metadata:
  name: unmoor
  labels:
    pod-security.kubernetes.io/enforce: restricted
END
exec "${HELM:-helm}" template unmoor "$(dirname "$0")/chart/unmoor" --namespace unmoor --kube-version 1.30.0 "$@"
