package record

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"unmoor.io/unmoor/api/v1alpha1"
)

const writeTimeout = 10 * time.Second

// Run writes changes until the context ends.
func (b *Book) Run(ctx context.Context) {
	context.AfterFunc(ctx, b.unwritten.ShutDown)
	for {
		name, closed := b.unwritten.Get()
		if closed {
			return
		}
		if err := b.write(ctx, name); err != nil && ctx.Err() == nil {
			b.log.Error(err, "Cannot write a Recovery", "recovery", name)
			b.unwritten.AddRateLimited(name)
		} else {
			b.unwritten.Forget(name)
		}
		b.unwritten.Done(name)
	}
}

// Close releases a book that was never Run.
func (b *Book) Close() { b.unwritten.ShutDown() }

func (b *Book) write(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	b.mu.Lock()
	r := b.byName[name].DeepCopy()
	b.mu.Unlock()
	if r == nil {
		return nil
	}
	if r.UID == "" {
		if err := b.create(ctx, r); err != nil {
			return err
		}
	}
	generation := int64(1)
	if stored := b.stored(name); stored != nil {
		generation = stored.Generation
	}
	for i := range r.Status.Conditions {
		r.Status.Conditions[i].ObservedGeneration = generation
	}
	status, err := json.Marshal(r.Status)
	if err != nil {
		return err
	}
	patch := slices.Concat([]byte(`[{"op":"add","path":"/status","value":`), status, []byte("}]"))
	if err = b.client.Status().Patch(ctx, r, client.RawPatch(types.JSONPatchType, patch)); apierrors.IsNotFound(err) {
		b.forget(name)
		return nil
	}
	return err
}

func (b *Book) create(ctx context.Context, r *v1alpha1.Recovery) error {
	created := &v1alpha1.Recovery{ObjectMeta: metav1.ObjectMeta{Name: r.Name}, Spec: r.Spec}
	if err := b.client.Create(ctx, created); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if current := b.byName[r.Name].DeepCopy(); current != nil {
		current.UID = created.UID
		b.byName[r.Name] = current
	}
	return nil
}

// Prune deletes the Recovery objects that are beyond the retention. It keeps any
// that is open, or that explains a taint or a fence which is still in place.
func (b *Book) Prune(ctx context.Context, now time.Time) error {
	over := slices.DeleteFunc(b.All(), func(r *v1alpha1.Recovery) bool {
		return r.Status.Finished == nil || meta.IsStatusConditionFalse(r.Status.Conditions, v1alpha1.ConditionCleanedUp)
	})
	slices.SortFunc(over, func(x, y *v1alpha1.Recovery) int { return y.Status.Finished.Compare(x.Status.Finished.Time) })
	for i, r := range over {
		if i < b.retention.Count && now.Sub(r.Status.Finished.Time) < b.retention.Age {
			continue
		}
		if err := b.client.Delete(ctx, r.DeepCopy()); client.IgnoreNotFound(err) != nil {
			return err
		}
		b.forget(r.Name)
	}
	return nil
}
