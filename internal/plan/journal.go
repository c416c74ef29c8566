package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/snapshot"
)

const (
	journalFormat = 1
	// A run that holds the lock writes every beatInterval; another takes over after
	// lockLife without a write. The lock only avoids duplicate work: safety rests on
	// compare-and-swap, and on each run taking its own proofs.
	beatInterval = 3 * time.Second
	lockLife     = 10 * time.Second
)

// Encode returns the value of the Lease's JournalAnnotation.
func (j Journal) Encode() (string, error) {
	data, err := json.Marshal(j)
	return string(data), err
}

// ReadJournal returns the intent that a Lease holds.
func ReadJournal(lease *snapshot.Lease) (Intent, error) {
	intent := Intent{Name: lease.Name, ResourceVersion: lease.ResourceVersion}
	if err := json.Unmarshal([]byte(lease.Annotations[snapshot.JournalAnnotation]), &intent.Journal); err != nil {
		return Intent{}, fmt.Errorf("journal %s is damaged: %w", lease.Key(), err)
	}
	if intent.Format != journalFormat {
		return Intent{}, fmt.Errorf("journal %s has format %d, and this unmoor reads format %d", lease.Key(), intent.Format, journalFormat)
	}
	intent.stored = new(intent.Journal.clone())
	return intent, nil
}

// IsJournal reports whether the Lease is one of unmoor's journals.
func IsJournal(lease *snapshot.Lease) bool {
	return lease.Namespace == snapshot.JournalNamespace && lease.Annotations[snapshot.JournalAnnotation] != ""
}

// Journals returns the intents that are written down, by name. It leaves out
// unreadable ones, which Next refuses when it meets them.
func Journals(s *snapshot.Snapshot) []Intent { return journalsBut(s, "") }

func journalsBut(s *snapshot.Snapshot, name string) []Intent {
	var intents []Intent
	for lease := range s.Leases.Unordered() {
		if IsJournal(lease) && lease.Name != name {
			if intent, err := ReadJournal(lease); err == nil {
				intents = append(intents, intent)
			}
		}
	}
	slices.SortFunc(intents, func(a, b Intent) int { return strings.Compare(a.Name, b.Name) })
	return intents
}

// Unfinished reports whether there is more to do than lifting holds and fences.
func (j Journal) Unfinished() bool {
	return slices.ContainsFunc(j.Volumes, func(v Volume) bool { return v.Stage != Closed })
}

// Written returns the intent after its journal was stored under that resourceVersion.
func (i Intent) Written(resourceVersion string) Intent {
	i.ResourceVersion, i.stored = resourceVersion, new(i.Journal.clone())
	return i
}

// Unwritten returns the intent after a write of its journal failed or went
// unanswered: the next decision starts from whatever is stored.
func (i Intent) Unwritten() Intent {
	i.ResourceVersion, i.stored = "unknown", nil
	return i
}

func journalName(node, identity string) string {
	const longestNode = 200
	return "unmoor-" + strings.TrimRight(node[:min(len(node), longestNode)], ".-") + "-" + digest(identity)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}

// followJournal takes in what other runs have written, and waits while one is at work.
func (r *run) followJournal() *Decision {
	lease := r.s.Leases.Get(snapshot.Key{Namespace: snapshot.JournalNamespace, Name: r.Name})
	if r.UID = ""; lease != nil {
		r.UID = lease.UID
	}
	switch {
	case lease == nil && r.ResourceVersion != "":
		r.restartFrom(Intent{Journal: Journal{Format: journalFormat, Machine: r.Machine, Began: r.Began}})
		return again()
	case lease != nil && lease.ResourceVersion != r.ResourceVersion:
		stored, err := ReadJournal(lease)
		if err != nil {
			return &Decision{Kind: Refuse, Refusals: []Refusal{*refusal(NeedsPerson, err.Error(), "the release of unmoor that wrote it")}}
		}
		nodes, volumes := r.Nodes(), len(r.Volumes)
		r.restartFrom(stored)
		if !slices.Equal(nodes, r.Nodes()) || volumes != len(r.Volumes) {
			return again()
		}
	}
	if r.storedSince.IsZero() {
		r.storedSince = r.s.At
	}
	if r.Holder == "" || r.Holder == r.policy.Actor || r.s.At.Sub(r.storedSince) >= lockLife {
		return nil
	}
	if !r.policy.Deadline.IsZero() && r.s.At.After(r.policy.Deadline) {
		why := refusal(TimedOut, r.Holder+" is still at work on "+r.Machine.Node, "letting it finish")
		return &Decision{Kind: Refuse, Refusals: []Refusal{*why}}
	}
	return ponder("%s is at work on %s", r.Holder, r.Machine.Node)
}

// restartFrom puts this run's request on top of what is stored.
func (r *run) restartFrom(stored Intent) {
	r.Journal, r.ResourceVersion = stored.Journal, stored.ResourceVersion
	r.stored, r.storedSince = stored.stored, r.s.At
	// Another run may have acted, so nothing seen so far is known to still hold.
	r.changed = r.s.At
	clear(r.firstSeen)
	if r.request != nil {
		r.include(*r.request)
	}
}

// include adds the request's volumes that the journal is not at work on already.
func (j *Journal) include(request Journal) {
	sameBoot := j.NodeUID == request.NodeUID && j.BootID == request.BootID
	if !j.Unfinished() {
		j.Volumes, j.PoweredOff = nil, false
		j.NodeUID, j.BootID, j.Began = request.NodeUID, request.BootID, request.Began
	} else if !sameBoot && request.NodeUID != "" {
		// The node has been back since, so no earlier proof says anything about it now.
		j.NodeUID, j.BootID, j.PoweredOff = request.NodeUID, request.BootID, false
		for i := range j.Volumes {
			j.Volumes[i].Proof = nil
		}
	}
	for _, wanted := range request.Volumes {
		i := slices.IndexFunc(j.Volumes, func(v Volume) bool { return v.Disk.Key() == wanted.Disk.Key() })
		switch {
		case i < 0:
			j.Volumes = append(j.Volumes, wanted)
		case j.Volumes[i].Stage == Held && !j.Volumes[i].Cut.IsZero() && wanted.Cause == v1alpha1.CausePhantomAttachment:
			// The phantom is unmoor's own cut, and its pod still has to move.
		case j.Volumes[i].Stage == Closed || !sameBoot && !j.Volumes[i].Adopted:
			j.Volumes[i] = wanted
		}
	}
}

// lock says what the decision needs of the journal. Nothing is written until
// there is a step to take, so a refusal changes nothing.
func (r *run) lock(d *Decision) {
	ended := d.Kind == Done || d.Kind == Refuse
	switch {
	case r.stored == nil && d.Kind != Act:
		return
	case ended && !r.hasLeftovers():
		d.Journal = DeleteJournal
		return
	case ended:
		r.Holder = ""
	case d.Kind == Act:
		r.Holder, r.Beat = r.policy.Actor, r.s.At
		d.Journal = WriteJournal
		return
	case r.Holder != r.policy.Actor:
		return
	case r.s.At.Sub(r.Beat) >= beatInterval:
		r.Beat = r.s.At
	}
	if !reflect.DeepEqual(r.Journal, *r.stored) {
		d.Journal = WriteJournal
	}
}
