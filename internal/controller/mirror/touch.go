package mirror

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"unmoor.io/unmoor/internal/snapshot"
)

// Each change is traced to the volumes that it bears on through indexes, so its
// cost does not depend on the size of the cluster.

func claimTarget(key snapshot.Key) snapshot.Target {
	return snapshot.Target{Kind: snapshot.KindClaims, Key: key}
}

func (m *Mirror) touchClaim(key snapshot.Key) { m.listener.Volume(claimTarget(key)) }

func (m *Mirror) touchVolume(name string) {
	if name != "" {
		m.listener.Volume(targetOf(m.store, name))
	}
}

// targetOf goes through the volume's claim while it has one.
func targetOf(s *snapshot.Snapshot, volume string) snapshot.Target {
	if claims := s.ClaimsOf(volume); len(claims) > 0 {
		return claimTarget(claims[0].Key())
	}
	return snapshot.Target{Kind: snapshot.KindVolumes, Key: snapshot.Key{Name: volume}}
}

func (m *Mirror) podChanged(old, now *snapshot.Pod) {
	either(func(pod *snapshot.Pod) {
		for _, claim := range pod.Claims() {
			m.touchClaim(claim)
		}
	})(old, now)
}

func (m *Mirror) claimChanged(old, now *snapshot.Claim) {
	claim := cmp.Or(now, old)
	names := m.claimsIn[claim.Namespace]
	switch {
	case names == nil:
		m.claimsIn[claim.Namespace] = sets.New(claim.Name)
	case now != nil:
		names.Insert(claim.Name)
	case names.Delete(claim.Name).Len() == 0:
		delete(m.claimsIn, claim.Namespace)
	}
	m.touchClaim(claim.Key())
	m.touchVolume(claim.Volume)
}

// namespaceChanged has its claims looked at: labels select them, and an annotation opts them out.
func (m *Mirror) namespaceChanged(old, now *snapshot.Meta) {
	if now == nil || old != nil && maps.Equal(old.Labels, now.Labels) && maps.Equal(old.Annotations, now.Annotations) {
		return
	}
	for name := range m.claimsIn[now.Name] {
		m.touchClaim(snapshot.Key{Namespace: now.Name, Name: name})
	}
}

func (m *Mirror) eventChanged(_, now *snapshot.Event) {
	if now == nil || !now.Warning {
		return
	}
	if now.AboutKind == "PersistentVolumeClaim" {
		m.touchClaim(now.About)
	} else if pod := m.store.Pods.Get(now.About); now.AboutKind == "Pod" && pod != nil && pod.Waiting() {
		m.podChanged(nil, pod)
	}
}

func (m *Mirror) nodeChanged(old, now *snapshot.Node) {
	sameKey := func(a, b corev1.Taint) bool { return a.Key == b.Key }
	if old != nil && now != nil && old.UID == now.UID && old.Ready == now.Ready && old.BootID == now.BootID &&
		slices.EqualFunc(old.Taints, now.Taints, sameKey) && maps.Equal(old.Annotations, now.Annotations) && maps.Equal(old.Labels, now.Labels) {
		return
	}
	either(func(node *snapshot.Node) { m.touchNode(node.Name) })(old, now)
}

func (m *Mirror) touchNode(name string) {
	m.listener.Node(name)
	for _, target := range targetsOn(m.store, name) {
		m.listener.Volume(target)
	}
}

// TargetsOn returns the claims and volumes that a node has or wants.
func (v View) TargetsOn(node string) []snapshot.Target { return targetsOn(v.Snapshot, node) }

func targetsOn(s *snapshot.Snapshot, node string) []snapshot.Target {
	var targets []snapshot.Target
	for _, pod := range s.PodsOn(node) {
		if !pod.Finished() {
			for _, claim := range pod.Claims() {
				targets = append(targets, claimTarget(claim))
			}
		}
	}
	for _, attachment := range s.AttachmentsOn(node) {
		if attachment.Volume != "" {
			targets = append(targets, targetOf(s, attachment.Volume))
		}
	}
	for _, record := range s.RookRecordsOn(node) {
		targets = append(targets, targetOf(s, record.Name))
	}
	return SortTargets(targets)
}

// Targets returns every claim, and every volume that has none.
func (v View) Targets() []snapshot.Target {
	targets := make([]snapshot.Target, 0, v.Claims.Len())
	for claim := range v.Claims.Unordered() {
		targets = append(targets, claimTarget(claim.Key()))
	}
	for volume := range v.Volumes.Unordered() {
		if target := targetOf(v.Snapshot, volume.Name); target.Kind == snapshot.KindVolumes {
			targets = append(targets, target)
		}
	}
	// A pod can name a claim that does not exist.
	for pod := range v.Pods.Unordered() {
		for _, claim := range pod.Claims() {
			if v.Claims.Get(claim) == nil {
				targets = append(targets, claimTarget(claim))
			}
		}
	}
	return targets
}

// SortTargets sorts them, and removes repeats.
func SortTargets(targets []snapshot.Target) []snapshot.Target {
	slices.SortFunc(targets, func(a, b snapshot.Target) int { return a.Key.Compare(b.Key) })
	return slices.Compact(targets)
}
