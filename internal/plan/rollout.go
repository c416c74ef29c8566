package plan

import (
	"fmt"
	"slices"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/rollout"
	"unmoor.io/unmoor/internal/shell"
	"unmoor.io/unmoor/internal/snapshot"
)

// Rollout is a rolling update that waits for its own old pod. Letting it stop that
// pod first detaches nothing by force, so it needs no proof.
type Rollout struct {
	Deployment snapshot.Key
	// Serving lists the old pods that hold the volumes.
	Serving []snapshot.Key
}

func (b *beginning) addRollout(f v1alpha1.Finding) *Refusal {
	var deployment *snapshot.Workload
	var serving []snapshot.Key
	for _, name := range f.HolderPods {
		if pod := b.s.Pods.Get(snapshot.ParseKey(name)); pod != nil {
			if replicaSet := b.s.ControllerOf(&pod.Meta); replicaSet != nil {
				deployment, serving = b.s.ControllerOf(&replicaSet.Meta), append(serving, pod.Key())
			}
		}
	}
	if deployment == nil || deployment.Kind != "Deployment" {
		return refusal(NeedsPerson, "the update does not belong to a Deployment that unmoor can read. "+f.Summary, f.Remedy.Summary)
	}
	key := deployment.Meta.Key()
	i := slices.IndexFunc(b.intents, func(i Intent) bool { return i.Rollout != nil && i.Rollout.Deployment == key })
	if i < 0 {
		i = len(b.intents)
		b.intents = append(b.intents, Intent{Rollout: &Rollout{Deployment: key, Serving: serving}, Journal: Journal{Began: b.s.At}})
	}
	v := Volume{Name: f.Volume, Claim: snapshot.ParseKey(f.Claim), Disk: snapshot.Disk{Driver: f.Driver, Handle: f.Claim}, Cause: f.Cause, Stage: Held, Wanted: true}
	b.intents[i].Volumes = append(b.intents[i].Volumes, v)
	return nil
}

func (r *run) deployment() *snapshot.Workload {
	return r.s.Workloads.Get(snapshot.WorkloadKey("Deployment", r.Rollout.Deployment.Namespace, r.Rollout.Deployment.Name))
}

func (r *run) unblockRollout() *Decision {
	deployment := r.deployment()
	if why := r.cannotPatch(deployment); why != nil {
		r.refuse(why, r.open()...)
	}
	if len(r.open()) == 0 {
		return r.finish()
	}
	if rollout.Deadlocks(deployment.Strategy, deployment.Replicas) {
		patched := slices.IndexFunc(r.History, func(e Entry) bool { return !e.Unconfirmed })
		if patched >= 0 && r.s.At.Sub(r.History[patched].At) < statusPeriod {
			return wait("waiting for deployment %s to take the change", r.Rollout.Deployment)
		}
		if patched >= 0 {
			r.refuse(refusal(NeedsPerson, "something put the old strategy back", "the same change, committed where the Deployment is defined"), r.open()...)
			return r.finish()
		}
		return r.step(Step{Action: PatchStrategy, Objects: objectOf(&deployment.Meta)}, r.open()...)
	}
	for _, key := range r.Rollout.Serving {
		if pod := r.s.Pods.Get(key); pod != nil && !pod.Finished() {
			return wait("waiting for %s to stop", key)
		}
	}
	for _, v := range r.at(Held) {
		v.Stage = Retried
	}
	if d := r.awaitPods(); d != nil {
		return d
	}
	return r.finish()
}

func (r *run) cannotPatch(deployment *snapshot.Workload) *Refusal {
	if why := r.interrupted(); why != nil {
		return why
	}
	if deployment == nil {
		return refusal(Changed, fmt.Sprintf("deployment %s has gone", r.Rollout.Deployment), "diagnosing again")
	}
	if !rollout.Deadlocks(deployment.Strategy, deployment.Replicas) {
		return nil
	}
	if manager, managed := rollout.ManagerOf(&deployment.Meta); managed && !r.policy.PatchManaged {
		return refusal(NeedsPerson, fmt.Sprintf("%s owns deployment %s and would undo a live change", manager, r.Rollout.Deployment),
			"committing strategy.rollingUpdate {maxSurge: 0, maxUnavailable: 1} there; or --patch-live, to get going until the next sync")
	}
	if deployment.Replicas > 1 {
		return refusal(NeedsPerson, fmt.Sprintf("deployment %s has %d replicas on one single-node volume, so its new pods can start only when all the old ones have stopped", r.Rollout.Deployment, deployment.Replicas),
			"the Recreate strategy: "+patchCommand(deployment, rollout.RecreatePatch))
	}
	for _, key := range r.Rollout.Serving {
		if pod := r.s.Pods.Get(key); pod != nil {
			for _, claim := range pod.Claims() {
				if why := r.claimLoss(pod, r.s.Claims.Get(claim)); why != nil && !ownedByPod(r.s.Claims.Get(claim)) {
					return why
				}
			}
		}
	}
	return nil
}

func patchCommand(deployment *snapshot.Workload, patch string) string {
	return shell.Command("kubectl", "-n", deployment.Namespace, "patch", "deployment", deployment.Name, "--type=merge", "-p", patch)
}

func undoCommand(deployment *snapshot.Workload) string {
	return shell.Command("kubectl", "-n", deployment.Namespace, "rollout", "undo", "deployment/"+deployment.Name)
}
