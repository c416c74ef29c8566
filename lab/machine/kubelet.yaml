# Every timer is left at its default.
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
tlsCertFile: /run/machine/kubelet.crt
tlsPrivateKeyFile: /run/machine/kubelet.key
authentication:
  x509:
    clientCAFile: /run/machine/ca.crt
volumePluginDir: /var/lib/kubelet/volume-plugins
resolvConf: ""
oomScoreAdj: 0
failSwapOn: false
cgroupsPerQOS: false
enforceNodeAllocatable: []
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard:
  nodefs.available: 128Mi
