package controller

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	kubescheme "k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"unmoor.io/unmoor/api/v1alpha1"
	"unmoor.io/unmoor/bench/cluster"
	"unmoor.io/unmoor/internal/controller/mirror"
	"unmoor.io/unmoor/internal/controller/record"
	"unmoor.io/unmoor/internal/snapshot"
)

// rig is a leader with no workers, on synctest's clock, and a cluster of three nodes. The first is
// down, and holds the volumes of pods 0, 3, 6 and 9. Repairs themselves are tested in the lab.
type rig struct {
	*term
	t      *testing.T
	size   cluster.Size
	posted *events.FakeRecorder
}

func withRig(t *testing.T, settings Settings, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, size: cluster.Size{Nodes: 3, Pods: 10, Volumes: 10, At: time.Now()}, posted: events.NewFakeRecorder(100)}
		scheme := runtime.NewScheme()
		r.must(errors.Join(kubescheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
		api := fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(clienttesting.NewObjectTracker(scheme, kubescheme.Codecs.UniversalDecoder())).
			WithRuntimeObjects(slices.Collect(r.size.Objects())...).WithInterceptorFuncs(interceptor.Funcs{Watch: watchUntilCancelled}).Build()
		c := &Controller{settings: settings, client: api, mirror: mirror.New(api, logr.Discard())}
		c.metrics = newMetrics(c.mirror)
		r.term = &term{
			Controller: c, docket: newDocket(), slots: make(chan struct{}, settings.MaxConcurrent), events: newAnnouncer(r.posted),
			book:     record.NewBook(api, c.storedRecovery, settings.Retention, c.log),
			subjects: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[subject]()),
		}
		defer r.book.Close()
		defer r.subjects.ShutDown()
		go c.mirror.Run(t.Context())
		time.Sleep(time.Second)
		r.must(c.mirror.Synced())
		test(r)
	})
}

func watchUntilCancelled(ctx context.Context, api client.WithWatch, list client.ObjectList, _ ...client.ListOption) (watch.Interface, error) {
	w, err := api.Watch(ctx, list)
	if err == nil {
		context.AfterFunc(ctx, w.Stop)
	}
	return w, err
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
	synctest.Wait()
}

func (r *rig) annotate(object client.Object, key, value string) {
	r.t.Helper()
	r.must(r.client.Get(r.t.Context(), client.ObjectKeyFromObject(object), object))
	object.SetAnnotations(map[string]string{key: value})
	r.must(r.client.Update(r.t.Context(), object))
}

// pass lets seconds go by, in which only the given nodes renew their Leases.
func (r *rig) pass(d time.Duration, alive ...int) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second) {
		for _, node := range alive {
			lease := r.size.Lease(node)
			r.must(r.client.Get(r.t.Context(), client.ObjectKeyFromObject(lease), lease))
			lease.Spec.RenewTime = new(metav1.NowMicro())
			r.must(r.client.Update(r.t.Context(), lease))
		}
		r.checkStanding(r.t.Context())
	}
}

func (r *rig) target(volume int) snapshot.Target {
	return targetOf(client.ObjectKeyFromObject(r.size.Claim(volume)).String(), "")
}

// works returns what an investigation of the first node would set out to do.
func (r *rig) works() (works []*work) {
	in := &incident{subject: nodeSubject(cluster.NodeName(0))}
	r.mirror.Read(func(v mirror.View) {
		for _, target := range v.Targets() {
			if r.selects(v, target) {
				in.targets = append(in.targets, target)
			}
		}
		works = r.planWork(v, in, r.diagnose(v, in.targets...))
	})
	return works
}

func inMode(mode Mode) Settings {
	s := Defaults()
	s.Mode = mode
	return s
}
