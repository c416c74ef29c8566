package trim

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// affinityOf returns the nodes that can reach the volume. Before node affinity,
// the scheduler read that from the volume's zone labels, and it still does.
func affinityOf(volume *corev1.PersistentVolume) *corev1.NodeSelector {
	if affinity := volume.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
		return affinity.Required
	}
	zones := volume.Labels[corev1.LabelTopologyZone]
	if zones == "" {
		zones = volume.Labels[corev1.LabelFailureDomainBetaZone]
	}
	if zones == "" {
		return nil
	}
	// Either spelling of the label on a node satisfies the scheduler.
	var selector corev1.NodeSelector
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
		selector.NodeSelectorTerms = append(selector.NodeSelectorTerms, corev1.NodeSelectorTerm{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: strings.Split(zones, "__")}},
		})
	}
	return &selector
}

// zoneOf returns the one zone that the selector names, or "" for none or several.
func zoneOf(selector *corev1.NodeSelector) string {
	if selector == nil {
		return ""
	}
	var zone string
	for _, term := range selector.NodeSelectorTerms {
		for _, rule := range term.MatchExpressions {
			if rule.Operator != corev1.NodeSelectorOpIn || !strings.HasSuffix(rule.Key, "/zone") {
				continue
			}
			for _, value := range rule.Values {
				if zone != "" && zone != value {
					return ""
				}
				zone = value
			}
		}
	}
	return shared(zone)
}
