package driver

import (
	"context"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Plugin is the CSI identity service.
type Plugin struct {
	csi.UnimplementedIdentityServer
	Identity Identity
}

// GetPluginInfo implements csi.IdentityServer.
func (p Plugin) GetPluginInfo(context.Context, *csi.GetPluginInfoRequest) (*csi.GetPluginInfoResponse, error) {
	return &csi.GetPluginInfoResponse{Name: p.Identity.Name, VendorVersion: "lab"}, nil
}

// GetPluginCapabilities implements csi.IdentityServer.
func (p Plugin) GetPluginCapabilities(context.Context, *csi.GetPluginCapabilitiesRequest) (*csi.GetPluginCapabilitiesResponse, error) {
	services := []csi.PluginCapability_Service_Type{csi.PluginCapability_Service_CONTROLLER_SERVICE}
	if p.Identity.TopologyKey != "" {
		services = append(services, csi.PluginCapability_Service_VOLUME_ACCESSIBILITY_CONSTRAINTS)
	}
	reply := &csi.GetPluginCapabilitiesResponse{}
	for _, service := range services {
		reply.Capabilities = append(reply.Capabilities, &csi.PluginCapability{
			Type: &csi.PluginCapability_Service_{Service: &csi.PluginCapability_Service{Type: service}},
		})
	}
	return reply, nil
}

// Probe implements csi.IdentityServer.
func (Plugin) Probe(context.Context, *csi.ProbeRequest) (*csi.ProbeResponse, error) {
	return &csi.ProbeResponse{}, nil
}

func (id Identity) topology(zone string) *csi.Topology {
	if id.TopologyKey == "" {
		return nil
	}
	return &csi.Topology{Segments: map[string]string{id.TopologyKey: zone}}
}

func missingArgument(what string) error {
	return status.Error(codes.InvalidArgument, what+" must be given")
}
