apiVersion: v2
name: unmoor
description: Frees stuck Kubernetes volumes, only with proof that the old machine cannot write
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [storage, csi, failover, fencing]
