# One disk, reached from three namespaces: by a claim, by a second volume, and inline.
# Nothing connects the namespace "other" to it.
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata: {name: db-0, namespace: shop}
  spec:
    nodeName: gone
    volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: shop}
  spec: {volumeName: first}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: first}
  spec:
    claimRef: {namespace: shop, name: data}
    csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}
- apiVersion: v1
  kind: Pod
  metadata: {name: restore, namespace: backup}
  spec:
    nodeName: node-b
    volumes: [{name: data, persistentVolumeClaim: {claimName: copy}}]
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: copy, namespace: backup}
  spec: {volumeName: second}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: second}
  spec:
    claimRef: {namespace: backup, name: copy}
    csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}
- apiVersion: v1
  kind: Pod
  metadata: {name: inline, namespace: legacy}
  spec:
    nodeName: node-c
    volumes: [{name: data, awsElasticBlockStore: {volumeID: vol-1}}]
- apiVersion: v1
  kind: Node
  metadata: {name: node-c}
  status:
    volumesInUse: [kubernetes.io/csi/ebs.csi.aws.com^vol-1]
- apiVersion: v1
  kind: Pod
  metadata: {name: bystander, namespace: other}
  spec: {nodeName: node-b}
- apiVersion: coordination.k8s.io/v1
  kind: Lease
  metadata: {name: external-attacher-leader-ebs-csi-aws-com, namespace: storage}
