package argo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
)

// ErrCredentialsFromProgram is the error for a cluster whose credentials come from a program in Argo CD's Pods.
var ErrCredentialsFromProgram = errors.New("the cluster's credentials come from awsAuthConfig or execProviderConfig")

// clusterConfig is the key "config" of a cluster Secret.
type clusterConfig struct {
	Username, Password, BearerToken, ProxyURL string
	TLSClientConfig                           struct {
		Insecure                  bool
		ServerName                string
		CertData, KeyData, CAData []byte
	}
	AWSAuthConfig, ExecProviderConfig *struct{}
}

// Connection returns one to a destination's cluster, with the credentials of its Secret. For Argo CD's own cluster it
// starts from local.
func (i Installation) Connection(ctx context.Context, destination Destination, local *rest.Config) (*rest.Config, error) {
	destinations, err := i.Destinations(ctx)
	if err != nil {
		return nil, err
	}
	if err := destinations.Check(destination); err != nil {
		return nil, err
	}
	target := destinations.Resolve(destination)
	config, err := i.clusterConfig(ctx, target.secretName)
	if err != nil {
		return nil, err
	}
	connection := &rest.Config{Host: target.Server, UserAgent: local.UserAgent}
	switch tls := config.TLSClientConfig; {
	case target.Server == LocalClusterServer && config.Username+config.Password+config.BearerToken == "":
		return rest.CopyConfig(local), nil
	case target.Server == LocalClusterServer:
		connection = rest.AnonymousClientConfig(local)
	case config.AWSAuthConfig != nil, config.ExecProviderConfig != nil:
		return nil, ErrCredentialsFromProgram
	default:
		connection.TLSClientConfig = rest.TLSClientConfig{
			Insecure: tls.Insecure, ServerName: tls.ServerName, CertData: tls.CertData, KeyData: tls.KeyData, CAData: tls.CAData,
		}
	}
	connection.Username, connection.Password, connection.BearerToken = config.Username, config.Password, config.BearerToken
	if config.ProxyURL != "" {
		proxy, err := url.Parse(config.ProxyURL)
		if err != nil {
			return nil, fmt.Errorf("the Secret %s: config.proxyUrl is no URL", target.secretName) // The cause would quote its password.
		}
		connection.Proxy = http.ProxyURL(proxy)
	}
	return connection, nil
}

// clusterConfig is empty without a name, as for a local cluster that has no Secret.
func (i Installation) clusterConfig(ctx context.Context, secretName string) (config clusterConfig, _ error) {
	if secretName == "" {
		return config, nil
	}
	secret, err := i.Secret(ctx, i.Namespace, secretName)
	if err != nil || len(secret.Data["config"]) == 0 {
		return config, err
	}
	if err := json.Unmarshal(secret.Data["config"], &config); err != nil {
		return config, fmt.Errorf("the Secret %s: config: %w", secretName, err)
	}
	return config, nil
}
