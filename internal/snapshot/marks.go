package snapshot

// What unmoor itself leaves in a cluster while it works.
const (
	// HoldTaintPrefix starts the key of each NoSchedule taint that unmoor sets.
	HoldTaintPrefix = "unmoor.io/hold-"
	// JournalNamespace holds the journals, one Lease per machine.
	JournalNamespace = "kube-system"
	// JournalLabel marks a Lease as a journal.
	JournalLabel = "unmoor.io/journal"
	// JournalAnnotation holds a journal's content.
	JournalAnnotation = "unmoor.io/intent"
	// RetryAnnotation on a VolumeAttachment changes to make the attacher try again.
	RetryAnnotation = "unmoor.io/retry"
)

// What people may set.
const (
	// StorageAddressesAnnotation on a Node lists, with commas, the IP addresses
	// that it reaches network storage from.
	StorageAddressesAnnotation = "unmoor.io/storage-addresses"
	// OptOutAnnotation, set to "true" on a pod, claim or node, keeps the controller away from it.
	OptOutAnnotation = "unmoor.io/opt-out"
)
