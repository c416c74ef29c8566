apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: db}
stringData: {password: hunter2}
---
apiVersion: v1
kind: Pod
metadata:
  namespace: shop
  name: db-0
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"env":"hunter2"}'
    example.com/token: hunter2
spec:
  containers:
  - name: db
    command: [db, --password=hunter2]
    args: [hunter2]
    env: [{name: PASSWORD, value: hunter2}]
  volumes:
  - {name: a, csi: {driver: d, volumeAttributes: {token: hunter2}}}
  - {name: b, flexVolume: {driver: x/y, options: {password: hunter2}}}
  - {name: c, gitRepo: {repository: "https://me:hunter2@git.example/r"}}
status:
  containerStatuses:
  - {name: db, state: {terminated: {exitCode: 1, message: bad password hunter2}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: shop
  name: web
  annotations: {kubernetes.io/change-cause: kubectl set env PASSWORD=hunter2}
spec:
  template:
    spec:
      containers: [{name: web, env: [{name: PASSWORD, value: hunter2}]}]
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: csi}
spec:
  mountOptions: [password=hunter2]
  csi:
    driver: rbd.csi.ceph.com
    volumeHandle: h
    volumeAttributes: {imageName: csi-vol-1, userKey: hunter2, chapSecret: hunter2}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: flex}
spec:
  flexVolume: {driver: x/cifs, options: {password: hunter2}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: rbd}
spec:
  rbd: {image: i, monitors: [m], user: hunter2, keyring: hunter2}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: va}
spec:
  source:
    inlineVolumeSpec:
      csi: {driver: d, volumeHandle: h, volumeAttributes: {key: hunter2}}
status:
  attachmentMetadata: {chapPassword: hunter2}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gluster}
parameters: {restuserkey: hunter2}
