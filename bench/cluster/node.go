package cluster

import (
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	downFor       = 3 * time.Minute
	imagesPerNode = 20
)

// NodeName returns the name of the i-th node.
func NodeName(i int) string { return fmt.Sprintf("ip-10-0-%d-%d.ec2.internal", i/250, i%250+1) }

func nodeIP(i int) string     { return fmt.Sprintf("10.0.%d.%d", i/250, i%250+1) }
func instanceID(i int) string { return "i-" + digest("instance", NodeName(i))[:17] }
func zoneOf(node int) string  { return "us-east-1" + string(rune('a'+node%3)) }

// Node returns the i-th node, which runs every pod whose number leaves the remainder i.
func (s Size) Node(i int) *corev1.Node {
	name := NodeName(i)
	capacity := corev1.ResourceList{
		"cpu": resource.MustParse("16"), "memory": resource.MustParse("64Gi"), "pods": resource.MustParse("110"),
		"ephemeral-storage": resource.MustParse("100Gi"),
	}
	node := &corev1.Node{
		TypeMeta:   typed("v1", "Node"),
		ObjectMeta: s.meta("Node", "", name),
		Spec:       corev1.NodeSpec{ProviderID: "aws:///" + zoneOf(i) + "/" + instanceID(i)},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: s.nodeConditions(i),
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: nodeIP(i)}, {Type: corev1.NodeHostName, Address: name}},
			NodeInfo: corev1.NodeSystemInfo{
				MachineID: digest("machine", name)[:32], SystemUUID: string(uid("system", name)), BootID: string(uid("boot", name)),
				KernelVersion: "6.12.40", OSImage: "Amazon Linux 2023", ContainerRuntimeVersion: "containerd://2.1.4",
				KubeletVersion: "v1.34.3", OperatingSystem: "linux", Architecture: "amd64",
			},
		},
	}
	node.Labels = map[string]string{
		corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		corev1.LabelInstanceTypeStable: "m6i.4xlarge", corev1.LabelTopologyRegion: "us-east-1", corev1.LabelTopologyZone: zoneOf(i),
	}
	node.Annotations = map[string]string{
		"csi.volume.kubernetes.io/nodeid":                        fmt.Sprintf(`{%q:%q}`, Driver, instanceID(i)),
		"volumes.kubernetes.io/controller-managed-attach-detach": "true",
	}
	for n := range imagesPerNode {
		image := imageOf(fmt.Sprint("service-", n))
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{image + "@sha256:" + digest("image", image), image}, SizeBytes: int64(n+1) * 17_000_003,
		})
	}
	for volume := i; volume < s.Volumes; volume += s.Nodes {
		unique := corev1.UniqueVolumeName(diskOf(volume).UniqueName())
		node.Status.VolumesInUse = append(node.Status.VolumesInUse, unique)
		node.Status.VolumesAttached = append(node.Status.VolumesAttached, corev1.AttachedVolume{Name: unique})
	}
	return node
}

func (s Size) nodeConditions(i int) []corev1.NodeCondition {
	conditions := []corev1.NodeCondition{
		{Type: corev1.NodeMemoryPressure, Status: "False", Reason: "KubeletHasSufficientMemory", Message: "kubelet has sufficient memory available"},
		{Type: corev1.NodeDiskPressure, Status: "False", Reason: "KubeletHasNoDiskPressure", Message: "kubelet has no disk pressure"},
		{Type: corev1.NodePIDPressure, Status: "False", Reason: "KubeletHasSufficientPID", Message: "kubelet has sufficient PID available"},
		{Type: corev1.NodeReady, Status: "True", Reason: "KubeletReady", Message: "kubelet is posting ready status"},
	}
	for n := range conditions {
		c := &conditions[n]
		c.LastHeartbeatTime, c.LastTransitionTime = s.ago(4*time.Minute), s.ago(48*time.Hour)
		if i == 0 {
			c.Status, c.Reason, c.Message = "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."
			c.LastTransitionTime = s.ago(downFor - 50*time.Second)
		}
	}
	return conditions
}

// CSINode returns the i-th node's driver registration.
func (s Size) CSINode(i int) *storagev1.CSINode {
	return &storagev1.CSINode{
		TypeMeta:   typed("storage.k8s.io/v1", "CSINode"),
		ObjectMeta: s.meta("CSINode", "", NodeName(i)),
		Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{
			Name: Driver, NodeID: instanceID(i), TopologyKeys: []string{corev1.LabelTopologyZone},
			Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(26))},
		}}},
	}
}

// Lease returns the i-th node's heartbeat.
func (s Size) Lease(i int) *coordinationv1.Lease {
	age := time.Duration(i%10) * time.Second
	if i == 0 {
		age = downFor
	}
	return &coordinationv1.Lease{
		TypeMeta:   typed("coordination.k8s.io/v1", "Lease"),
		ObjectMeta: s.meta("Lease", corev1.NamespaceNodeLease, NodeName(i)),
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(NodeName(i)), LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NewMicroTime(s.ago(age).Time)),
		},
	}
}
