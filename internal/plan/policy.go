package plan

import "time"

// Policy is what the person or the controller allows. The zero value allows only
// what needs no opt-in.
type Policy struct {
	// Actor names this run in the journal. No two runs share one.
	Actor string
	// Unattended is set when no person approves the plan.
	Unattended bool

	// Fence and PowerOff allow cutting off a machine that is still running, once
	// its node has been silent for FenceDelay.
	Fence, PowerOff bool
	FenceDelay      time.Duration
	// ForceDetach allows forcing an ordinary detach that does not finish.
	ForceDetach bool
	// ExpectNewNode allows evacuating a pod that no node can take yet, as an autoscaler needs.
	ExpectNewNode bool
	// PatchManaged allows patching a Deployment that Helm or GitOps owns.
	PatchManaged bool

	// AssertedOff lists the nodes whose machines AssertedBy states to be off.
	AssertedOff []string
	AssertedBy  string
	// AcceptedLosses lists what may be lost, spelled as a refusal names it.
	AcceptedLosses []string

	// MaxSilentPercent is the share of nodes that may be silent at once before
	// unmoor stands down. One node always may. Zero means DefaultMaxSilentPercent.
	MaxSilentPercent int
	// Deadline is when to give up waiting, on the snapshots' clock. Zero means never.
	Deadline time.Time
	// Approved, if set, bounds the steps.
	Approved *Preview
}

// DefaultMaxSilentPercent is the default of Policy.MaxSilentPercent.
const DefaultMaxSilentPercent = 20

const (
	// Overdue is how long a Lease must go unrenewed for its node to count as silent.
	// A kubelet renews every 10 s, plus up to 4% of jitter.
	Overdue = 10500 * time.Millisecond
	// statusPeriod is how often a kubelet recomputes volumesInUse.
	statusPeriod = 10 * time.Second
	// leaseDuration is how long Kubernetes itself waits for a renewal.
	leaseDuration = 40 * time.Second
	// factLife is how long a provider's answer is used before asking again.
	factLife = 20 * time.Second
	// retryInterval spaces out calls that the provider or the driver turned down.
	retryInterval = 3 * time.Second
	// SettleTime is how long a provider call with an unknown outcome may still take effect.
	SettleTime = 2 * time.Minute
)
