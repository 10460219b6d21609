package argo

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

func TestConnection(t *testing.T) {
	const east = "https://east.example.com"
	local := &rest.Config{Host: "https://127.0.0.1", BearerToken: "ours", BearerTokenFile: "token", TLSClientConfig: rest.TLSClientConfig{CAFile: "ca"}}
	connect := func(server, config string, to Destination) (*rest.Config, error) {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "east", Labels: map[string]string{LabelSecretType: "cluster"}},
			Data:       map[string][]byte{"name": []byte("east"), "server": []byte(server), "config": []byte(config)},
		}
		return Installation{Reader: fake.NewFakeClient(secret), Namespace: "argocd"}.Connection(t.Context(), to, local)
	}

	for _, test := range []struct {
		server, config string
		to             Destination
		want           *rest.Config
	}{
		{east, `{"bearerToken":"theirs"}`, Destination{Server: LocalClusterServer}, local},
		{LocalClusterServer, "", Destination{Name: "east"}, local},
		{LocalClusterServer, `{"bearerToken":"theirs"}`, Destination{Name: "east"},
			&rest.Config{Host: local.Host, BearerToken: "theirs", TLSClientConfig: local.TLSClientConfig}},
		{east, "", Destination{Name: "east"}, &rest.Config{Host: east}},
		{east + "/", `{"username":"u","password":"p","tlsClientConfig":{"serverName":"s","caData":"YQ==","certData":"Yg==","keyData":"Yw=="}}`,
			Destination{Server: east}, &rest.Config{Host: east, Username: "u", Password: "p",
				TLSClientConfig: rest.TLSClientConfig{ServerName: "s", CAData: []byte("a"), CertData: []byte("b"), KeyData: []byte("c")}}},
	} {
		got, err := connect(test.server, test.config, test.to)
		require.NoError(t, err)
		assert.Equal(t, test.want, got, test.config)
	}

	proxied, err := connect(east, `{"proxyUrl":"socks5://proxy.example.com"}`, Destination{Name: "east"})
	require.NoError(t, err)
	proxy, _ := proxied.Proxy(nil)
	assert.Equal(t, "proxy.example.com", proxy.Host)

	for config, want := range map[string]string{
		`{"awsAuthConfig":{"clusterName":"east"}}`:  ErrCredentialsFromProgram.Error(),
		`{"execProviderConfig":{"command":"auth"}}`: ErrCredentialsFromProgram.Error(),
		`{"proxyUrl":"http://user:secret@[east"}`:   "the Secret east: config.proxyUrl is no URL",
		`{"bearerToken":`:                           "the Secret east: config: unexpected end of JSON input",
	} {
		_, err := connect(east, config, Destination{Name: "east"})
		require.EqualError(t, err, want)
	}
	_, err = connect(east, "", Destination{Server: "https://west.example.com"})
	require.ErrorContains(t, err, "no cluster has the server")
}
