package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/internal/driver"
)

// checkTwinVolumes looks for two PersistentVolumes for one disk.
func (l *linter) checkTwinVolumes() {
	earlier, users := map[string][]*Volume{}, l.usersOfVolumes()
	for _, v := range l.Volumes {
		disk := v.Spec.Disk
		if disk.Handle == "" || v.Spec.Phase == corev1.VolumeReleased || !disk.IsCSI() && !isBlockDevice(disk.Driver) {
			continue
		}
		key := disk.Driver + "^" + strings.ToLower(path.Base(disk.Handle))
		i := slices.IndexFunc(earlier[key], func(twin *Volume) bool {
			inOnePod := slices.ContainsFunc(users[v], func(w *workload) bool { return slices.Contains(users[twin], w) })
			return twin.Name != v.Name && (l.inScope(v) || l.inScope(twin)) && (inOnePod || !shareable(v, twin)) && disk.MayBe(twin.Spec.Disk)
		})
		if i >= 0 {
			twin := earlier[key][i]
			l.report(problem{
				rule: v1alpha1.CausePodSpecError, object: &v.Object, path: []string{"spec", "csi", "volumeHandle"}, about: aboutVolume(v), others: []*Object{&twin.Object},
				summary: fmt.Sprintf("%s and %s are the same disk, %s. Pods that use them will block each other, and deleting one can delete the other's data.",
					v, twin, disk.Handle),
				remedy: "Correct the disk's id, or keep one PersistentVolume. Set the reclaim policy of both to Retain before you delete either.",
			})
		}
		earlier[key] = append(earlier[key], v)
	}
}

// shareable recognises the usual way to offer one share to several namespaces.
func shareable(a, b *Volume) bool {
	return driver.Of(a.Spec.Disk.Driver).Medium == driver.SharedFiles || a.Spec.MultiNode() && b.Spec.MultiNode()
}

func (l *linter) usersOfVolumes() map[*Volume][]*workload {
	users := map[*Volume][]*workload{}
	for _, w := range l.workloads {
		for _, s := range w.uses {
			users[s.volume] = append(users[s.volume], w)
		}
	}
	return users
}

// checkAccessModes looks for ReadWriteMany on an ordinary filesystem.
func (l *linter) checkAccessModes() {
	for _, v := range l.Volumes {
		if l.inScope(v) && !v.Spec.Block {
			l.checkModes(&v.Object, nil, v.Spec.AccessModes, aboutVolume(v))
		}
	}
	for _, c := range l.Claims {
		// A claim with a volume is reported through that.
		if s := l.storageBehind(c); s.volume == nil && !c.Spec.Block {
			l.checkModes(&c.Object, nil, c.Spec.AccessModes, s)
		}
	}
	for _, w := range l.workloads {
		for _, c := range w.ClaimTemplates {
			if !c.Spec.Block {
				l.checkModes(&w.Object, c.Path, c.Spec.AccessModes, l.storageBehind(c))
			}
		}
	}
}

func (l *linter) checkModes(o *Object, template []string, modes []corev1.PersistentVolumeAccessMode, s *storage) {
	if !slices.Contains(modes, corev1.ReadWriteMany) || !isBlockDevice(s.driver) {
		return
	}
	field := below(template, "spec", "accessModes")
	p := problem{
		rule: RuleSharedBlockFilesystem, object: o, path: field, about: s, immutable: o.Kind != "PersistentVolume",
		summary: fmt.Sprintf("%s asks for ReadWriteMany, but %s makes block devices. Either the driver refuses, or two nodes mount one filesystem and corrupt it.", o, s.driver),
		remedy:  "Use ReadWriteOnce, or a shared filesystem such as NFS or CephFS.",
		patch:   mergePatch([]string{"ReadWriteOnce"}, field...),
	}
	if template != nil {
		p.patch = `[{"op":"replace","path":"/` + strings.Join(field, "/") + `","value":["ReadWriteOnce"]}]`
	}
	l.report(p)
}
