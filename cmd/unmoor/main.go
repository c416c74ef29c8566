// Command unmoor says who holds a stuck Kubernetes volume and why, and frees it safely.
package main

import (
	"os"

	// Kubeconfigs may name an auth provider, such as oidc.
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"unmoor.io/unmoor/internal/cli"
	"unmoor.io/unmoor/internal/provider"
	"unmoor.io/unmoor/internal/provider/builtin"
)

func main() {
	os.Exit(cli.Main(func(options provider.Options) provider.Backend { return builtin.New(options) }))
}
