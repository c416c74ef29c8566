package scenario

import (
	"context"
	"net/http"
	"net/http/httptest"

	aws "unmoor.io/unmoor/internal/provider/aws/fake"
	digitalocean "unmoor.io/unmoor/internal/provider/digitalocean/fake"
	gce "unmoor.io/unmoor/internal/provider/gce/fake"
	packet "unmoor.io/unmoor/internal/provider/packet/fake"
	"unmoor.io/unmoor/lab/cloud"
	"unmoor.io/unmoor/lab/driver"
)

type fakeAPI struct {
	handler func(*cloud.Cloud) http.Handler
	env     func(url string) []string
}

func fakesByPlatform() map[string]fakeAPI {
	return map[string]fakeAPI{
		driver.AWS().Name:           {aws.New, aws.Env},
		driver.GCE().Name:           {gce.New, gce.Env},
		driver.Droplets().Name:      {digitalocean.New, digitalocean.Env},
		driver.PacketDevices().Name: {packet.New, packet.Env},
	}
}

// ServeProviders serves the platform's fake API on loopback until ctx ends. It
// returns the environment variables with which unmoor reaches that, and Ceph if
// the scenario uses it; PATH then holds only Ceph's programs.
func (s *Scenario) ServeProviders(ctx context.Context) (env []string, err error) {
	if s.Options.Ceph {
		ceph, err := s.Cluster.Ceph(ctx)
		if err != nil {
			return nil, err
		}
		env = append(env, "PATH="+ceph.Bin)
	}
	if api, ok := fakesByPlatform()[s.Options.Platform.Name]; ok {
		server := httptest.NewServer(api.handler(s.Cloud))
		context.AfterFunc(ctx, func() {
			server.CloseClientConnections()
			server.Close()
		})
		env = append(env, api.env(server.URL)...)
	}
	return env, nil
}
