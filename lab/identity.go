package lab

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const adminGroup = "system:masters"

// Identity is a way to reach the API server from the host as someone.
type Identity struct {
	// Kubeconfig is a file's path.
	Kubeconfig string
	Config     *rest.Config
}

// User returns the identity of a user, who may do only what RBAC grants.
func (c *Cluster) User(name string, groups ...string) (Identity, error) {
	return c.identity(c.hostAddress(), name, groups...)
}

// ServiceAccount returns the identity of a service account, which must exist.
func (c *Cluster) ServiceAccount(ctx context.Context, namespace, name string) (Identity, error) {
	const day = int64(24 * 60 * 60)
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(day)}}
	reply, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return Identity{}, fmt.Errorf("asking for a token: %w", err)
	}
	return c.writeKubeconfig(c.hostAddress(), &clientcmdapi.AuthInfo{Token: reply.Status.Token})
}

func (c *Cluster) hostAddress() string { return c.Config.Host[len("https://"):] }

func (c *Cluster) identity(address, name string, groups ...string) (Identity, error) {
	pair, err := c.ca.Issue(name, groups)
	if err != nil {
		return Identity{}, err
	}
	return c.writeKubeconfig(address, &clientcmdapi.AuthInfo{ClientCertificateData: pair.Cert, ClientKeyData: pair.Key})
}

func (c *Cluster) writeKubeconfig(address string, user *clientcmdapi.AuthInfo) (Identity, error) {
	const name = "unmoor-lab"
	file := clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: c.ca.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	config, err := clientcmd.NewDefaultClientConfig(file, nil).ClientConfig()
	if err != nil {
		return Identity{}, err
	}
	config.QPS = -1
	path := c.path(c.unique("kubeconfig"))
	return Identity{Kubeconfig: path, Config: config}, clientcmd.WriteToFile(file, path)
}
