package explain

import (
	"regexp"
	"slices"
	"strings"

	api "unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/signature"
)

var (
	started     = regexp.MustCompile(`\bNormal (?:Pulling|Pulled|Created|Started)\b`)
	volumeLists = regexp.MustCompile(`volumes=\[[^\]]*\]`)
)

// candidates reads the story from its end, so that a success hides the warnings before it.
func (s *story) candidates(all []*story) []candidate {
	var found []candidate
	attached := map[string]bool{}
	for _, l := range slices.Backward(s.lines) {
		volume := signature.Volume(l.text)
		if strings.Contains(l.text, "AttachVolume.Attach succeeded") {
			attached[volume] = true
			continue
		}
		if s.isPod && started.MatchString(l.text) {
			if len(found) == 0 {
				found = s.afterStart(l)
			}
			break
		}
		waits := signature.IsMultiAttach(l.text)
		if attached[volume] && (waits || strings.Contains(l.text, "AttachVolume.")) || s.isPod && strings.Contains(l.text, "Normal Scheduled") {
			if volume == "" {
				break // What the scheduler said earlier is over.
			}
			continue
		}
		readings := read(l.text)
		if waits {
			readings = s.whoHolds(l.text, all)
			promoteFailedDetach(found, volume)
		}
		for _, c := range readings {
			c.line, c.about = l, s
			found = append(found, c)
		}
	}
	return found
}

// afterStart reads a pod whose containers have started, with no warning since.
func (s *story) afterStart(l line) []candidate {
	c := candidate{cause: api.CauseNotAVolumeProblem, weight: symptom, line: l, about: s}
	c.summary = "The pod got past mounting its volumes, so any earlier warning about them is over."
	for _, field := range s.lines {
		if strings.HasPrefix(field.text, "Reason:") && signature.Elsewhere(field.text).Cause == api.CauseNotAVolumeProblem {
			c.weight, c.line, c.summary = ambiguous, field, ""
		}
	}
	return []candidate{c}
}

// promoteFailedDetach reinterprets "in use" after a Multi-Attach: Kubernetes knew of
// the old node, and went on only because it had tried to detach.
func promoteFailedDetach(later []candidate, volume string) {
	for i, c := range later {
		if c.cause == api.CauseDetachFailing && c.weight == ambiguous && signature.Volume(c.text) == volume && !signature.IsMultiAttach(c.text) {
			later[i].weight = decisive
		}
	}
}

// read returns the readings of one line, other than a Multi-Attach.
func read(text string) []candidate {
	lower := strings.ToLower(text)
	attaching := containsAny(lower, "attachvolume.attach", "failedattachvolume", "controllerpublish", "attach error", "attacherror")
	mounting := containsAny(lower, "mountvolume.", "mapvolume.", "failedmount", "failedmapvolume", "nodestage", "nodepublish")
	elsewhere := signature.Elsewhere(text)
	switch {
	case signature.IsSymptom(text):
		return readTimeout(text)
	case attaching:
		return orUnknown(readAttach(signature.Attach(text), text))
	case elsewhere.Cause == api.CauseUnmountStuck:
		return readMatch(elsewhere)
	case mounting:
		return orUnknown(readMount(text))
	case signature.IsDetach(text):
		return append(readMatch(signature.Match{Cause: api.CauseDetachFailing}), sideCause(signature.Attach(text))...)
	}
	if match := signature.Scheduling(text); match.Cause == api.CauseClaimShared {
		return []candidate{{cause: api.CauseRolloutDeadlock, weight: ambiguous}, {cause: match.Cause, weight: ambiguous}, {cause: api.CauseHandover, weight: alternative}}
	} else if match.Cause != "" {
		return readMatch(match)
	}
	if elsewhere.Cause != "" {
		return append(readMatch(elsewhere), sideCause(signature.Attach(text))...)
	}
	if containsAny(text, "Normal ", "FailedScheduling", "Unhealthy") {
		return nil
	}
	return readBare(text, lower)
}

// readBare reads an error that does not say which step it comes from.
func readBare(text, lower string) []candidate {
	attach := readAttach(signature.Attach(text), text)
	if match := signature.Mount(text); match.Cause != "" && !match.Weak {
		if match.Cause == api.CauseMountBlocked && len(attach) > 0 {
			return append(readMatch(match), candidate{cause: attach[0].cause, weight: alternative})
		}
		return readMatch(match)
	}
	if !containsAny(lower, "volume", "attach", "disk", "rpc error", "csi") {
		for i := range attach {
			attach[i].weight = alternative
		}
	}
	return attach
}

func readMatch(match signature.Match) []candidate {
	switch {
	case match.Cause == "":
		return nil
	case match.Weak || match.Cause == api.CauseNotAVolumeProblem:
		return []candidate{{cause: match.Cause, weight: ambiguous}}
	case match.Cause == api.CauseStaleLock || match.Cause == api.CauseFilesystemDamaged || match.Cause == api.CausePhantomAttachment:
		// Retries of these draw "operation already exists", and a dead node leaves the lock.
		return []candidate{{cause: match.Cause, weight: decisive}}
	}
	return []candidate{{cause: match.Cause, weight: indicated}}
}

// sideCause offers the provider's refusal as the reason behind another failure.
func sideCause(match signature.Match) []candidate {
	if match.Cause == api.CauseProviderThrottled || match.Cause == api.CauseProviderDenied {
		return []candidate{{cause: match.Cause, weight: alternative}}
	}
	return nil
}

func readAttach(match signature.Match, text string) []candidate {
	found := readMatch(match)
	switch match.Cause {
	case api.CauseDanglingAttachment:
		if signature.NamesItsOwnTarget(text) {
			return []candidate{{cause: api.CauseAlreadyAttachedHere, weight: indicated}}
		}
		return append(found, candidate{cause: api.CauseDetachFailing, weight: ambiguous}, candidate{cause: api.CauseAlreadyAttachedHere, weight: alternative})
	case api.CauseAttacherMissing:
		if match.Weak {
			return append(found, candidate{cause: api.CauseAttachStuck, weight: ambiguous})
		}
	case api.CauseAttachStuck:
		if containsAny(strings.ToLower(text), "is locked", "pending") {
			return append(found, candidate{cause: api.CauseHandover, weight: ambiguous})
		}
		return append(found, candidate{cause: api.CauseAttachLimit, weight: alternative})
	case api.CauseUnknown:
		found[0].summary = "The provider cannot find the machine that the disk should be attached to."
	case "":
		if strings.Contains(text, "volume attachment is being deleted") {
			return []candidate{{cause: api.CauseDetachFailing, weight: indicated}, {cause: api.CauseAttacherMissing, weight: alternative}}
		}
	default:
	}
	return found
}

func readMount(text string) []candidate {
	match := signature.Mount(text)
	found := readMatch(match)
	if match.Cause == api.CauseMountBlocked && match.Weak {
		found = append(found, candidate{cause: api.CauseOwnershipChangeSlow, weight: alternative})
	}
	if match.Cause == api.CauseStaleLock {
		found = append(found, candidate{cause: api.CauseNodeDown, weight: alternative})
	}
	return found
}

func orUnknown(found []candidate) []candidate {
	if len(found) > 0 {
		return found
	}
	return []candidate{{cause: api.CauseUnknown, weight: indicated, summary: "A volume is failing with an error that unmoor does not recognise. The driver's log should say more."}}
}

// readTimeout reads the kubelet's timeout, which now and then ends in a real error.
func readTimeout(text string) []candidate {
	rest := volumeLists.ReplaceAllString(text, "")
	for _, match := range []signature.Match{signature.Scheduling(rest), signature.Mount(rest)} {
		if match.Cause != "" && !match.Weak {
			return readMatch(match)
		}
	}
	return []candidate{{cause: api.CauseUnknown, weight: symptom, summary: "This is only a symptom: the kubelet gave up waiting, as it does whatever the cause. " +
		"Its lists name healthy volumes too. The cause is in the cluster's objects, or in an earlier event."}}
}
