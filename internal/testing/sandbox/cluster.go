// Package sandbox runs a real Kubernetes control plane inside the process: etcd, kube-apiserver and the garbage
// collector, on loopback only. There is no kubelet and no other controller.
package sandbox

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"go.etcd.io/etcd/server/v3/embed"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
)

const (
	loopback = "127.0.0.1"
	// freePort asks the kernel for one.
	freePort = loopback + ":0"
)

// Options configure a cluster. The zero value is a good one.
type Options struct {
	// NoGarbageCollector lets objects outlive their owners.
	NoGarbageCollector bool
}

// Cluster is a running control plane. Several may run in one process.
type Cluster struct {
	dir           string
	etcd          *embed.Etcd
	api           *apiServer
	stopCollector func()
}

// Start returns a cluster that is ready for requests. It runs until [Cluster.Stop]; ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	if err := silenceKlog(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "appsetstatus-sandbox-")
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{dir: dir}
	if err := cluster.start(ctx, options); err != nil {
		return nil, errors.Join(err, cluster.Stop())
	}
	return cluster, nil
}

func (c *Cluster) start(ctx context.Context, options Options) (err error) {
	if c.etcd, err = startEtcd(ctx, filepath.Join(c.dir, "etcd")); err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	if c.api, err = newAPIServer(c.dir, "http://"+c.etcd.Clients[0].Addr().String()); err != nil {
		return fmt.Errorf("prepare the API server: %w", err)
	}
	if err := c.api.start(ctx); err != nil {
		return fmt.Errorf("start the API server: %w", err)
	}
	if options.NoGarbageCollector {
		return nil
	}
	if c.stopCollector, err = startGarbageCollector(c.Config()); err != nil {
		return fmt.Errorf("start the garbage collector: %w", err)
	}
	return nil
}

// Config returns a new configuration for an administrator, without a rate limit.
func (c *Cluster) Config() *rest.Config {
	return c.api.config()
}

// Kubeconfig writes a kubeconfig file for an administrator and returns its path. [Cluster.Stop] removes it.
func (c *Cluster) Kubeconfig(namespace string) (string, error) {
	path := filepath.Join(c.dir, namespace+".kubeconfig")
	return path, WriteKubeconfig(path, c.Config(), namespace)
}

// WriteKubeconfig writes a kubeconfig file with the server and the token of config.
func WriteKubeconfig(path string, config *rest.Config, namespace string) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}

// RestartAPIServer breaks every connection, and serves again on the same port with the same data and credentials.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	if err := c.api.stop(); err != nil {
		return err
	}
	return c.api.start(ctx)
}

// Stop ends the cluster and removes its files.
func (c *Cluster) Stop() error {
	var err error
	if c.stopCollector != nil {
		c.stopCollector()
	}
	if c.api != nil {
		err = c.api.stop()
	}
	if c.etcd != nil {
		c.etcd.Close()
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}

// silenceKlog keeps only the messages with which Kubernetes ends the process.
var silenceKlog = sync.OnceValue(func() error {
	flags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(flags)
	klog.SetOutput(io.Discard)
	return flags.Parse([]string{"-logtostderr=false", "-stderrthreshold=FATAL"})
})
