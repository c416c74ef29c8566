package controller

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/plan"
	"unmoor.io/unmoor/internal/snapshot"
)

// notAllowed is the code of a refusal that comes from the settings, not from the safety rule.
const notAllowed plan.RefusalCode = "not-allowed"

func (c *Controller) selectsNode(v mirror.View, name string) bool {
	// A Node that has gone has no labels to go by; its claims decide.
	node := v.Nodes.Named(name)
	return node == nil || c.settings.Nodes.Matches(labels.Set(node.Labels))
}

func (c *Controller) selectsNamespace(v mirror.View, name string) bool {
	return c.settings.Namespaces.Matches(labels.Set(v.Namespace(name).Labels))
}

func (c *Controller) selectsPod(pod *snapshot.Pod) bool {
	return c.settings.Pods.Matches(labels.Set(pod.Labels))
}

// selects reports whether the controller looks at the volume at all.
func (c *Controller) selects(v mirror.View, target snapshot.Target) bool {
	claim := target.Key
	if target.Kind == snapshot.KindVolumes {
		claim = snapshot.Key{}
		if volume := v.Volumes.Named(target.Key.Name); volume != nil {
			claim = volume.Claim
		}
	}
	return c.selectsNamespace(v, claim.Namespace) && (c.settings.Pods.Empty() || slices.ContainsFunc(v.PodsUsing(claim), c.selectsPod))
}

func optedOut(kind string, object *snapshot.Meta) string {
	if value := object.Annotations[snapshot.OptOutAnnotation]; value != "" && value != "false" {
		return fmt.Sprintf("%s %s has opted out", kind, object.Key())
	}
	return ""
}

// objections collects the reasons why the controller may not touch something.
type objections struct {
	*Controller
	view    mirror.View
	reasons []string
	seen    map[snapshot.Key]bool
}

func (c *Controller) objections(v mirror.View) *objections {
	return &objections{Controller: c, view: v, seen: map[snapshot.Key]bool{}}
}

func (o *objections) add(reason string) {
	if reason != "" {
		o.reasons = append(o.reasons, reason)
	}
}

func (o *objections) refusal() *plan.Refusal {
	if len(o.reasons) == 0 {
		return nil
	}
	return &plan.Refusal{Code: notAllowed, Reason: o.reasons[0], WouldCount: "a person running unmoor fix"}
}

func (o *objections) node(name string) {
	if node := o.view.Nodes.Named(name); node != nil {
		o.add(optedOut("node", &node.Meta))
	}
	if !o.selectsNode(o.view, name) {
		o.add("node " + name + " is outside --node-selector")
	}
}

func (o *objections) namespace(name string) {
	o.add(optedOut("namespace", o.view.Namespace(name)))
	if !o.selectsNamespace(o.view, name) {
		o.add("namespace " + name + " is outside --namespace-selector")
	}
}

func (o *objections) pod(pod *snapshot.Pod) {
	o.add(optedOut("pod", &pod.Meta))
	if !o.selectsPod(pod) {
		o.add(fmt.Sprintf("pod %s is outside --selector", pod.Key()))
	}
	for w, depth := o.view.ControllerOf(&pod.Meta), 0; w != nil && depth < 2; w, depth = o.view.ControllerOf(&w.Meta), depth+1 {
		o.add(optedOut(w.Kind, &w.Meta))
	}
	o.namespace(pod.Namespace)
	for _, claim := range pod.Claims() {
		o.claim(claim)
	}
}

// claim follows a single-node volume to its pods, and those to their other volumes, as a plan would.
func (o *objections) claim(key snapshot.Key) {
	if key.Name == "" || o.seen[key] {
		return
	}
	o.seen[key] = true
	o.namespace(key.Namespace)
	if claim := o.view.Claims.Get(key); claim != nil {
		o.add(optedOut("claim", &claim.Meta))
	}
	if volume := o.view.VolumeOf(key); volume == nil || !volume.MultiNode() {
		for _, pod := range o.view.PodsUsing(key) {
			if !pod.Finished() {
				o.pod(pod)
			}
		}
	}
}

func (o *objections) volume(name string, claim snapshot.Key) {
	if volume := o.view.Volumes.Named(name); volume != nil {
		o.add(optedOut("volume", &volume.Meta))
	}
	o.claim(claim)
}

// objectToFinding returns why the controller must leave the finding's volume alone, or nil.
func (c *Controller) objectToFinding(v mirror.View, f v1alpha1.Finding) *plan.Refusal {
	o := c.objections(v)
	o.node(f.HolderNode)
	o.volume(f.Volume, snapshot.ParseKey(f.Claim))
	return o.refusal()
}

// objectToPlan checks everything that the plan would touch, which can be more than was diagnosed.
func (c *Controller) objectToPlan(v mirror.View, intent plan.Intent, preview *plan.Preview) *plan.Refusal {
	o := c.objections(v)
	for _, volume := range intent.Volumes {
		skipped := slices.ContainsFunc(preview.Skipped, func(r plan.Refusal) bool { return slices.Contains(r.Volumes, volume.String()) })
		if volume.Stage != plan.Closed && !skipped {
			o.volume(volume.Name, volume.Claim)
		}
	}
	for _, step := range preview.Steps {
		o.node(step.Node)
		switch step.Action {
		case plan.MarkPods, plan.RemovePods, plan.RestartPods:
			for _, object := range step.Objects {
				if pod := v.Pods.Get(object.Key); pod != nil {
					o.pod(pod)
				} else {
					o.namespace(object.Namespace)
				}
			}
		case plan.Fence, plan.PowerOff: // These hit the whole machine.
			for _, pod := range v.PodsOn(step.Node) {
				if !pod.Finished() {
					o.pod(pod)
				}
			}
		default:
		}
	}
	return o.refusal()
}
