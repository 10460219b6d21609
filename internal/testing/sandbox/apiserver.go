package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/pflag"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/kubernetes/cmd/kube-apiserver/app"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
)

const (
	startTimeout = 3 * time.Minute

	certFile       = "serving.crt"
	keyFile        = "serving.key"
	signingKeyFile = "service-account.key"
	tokensFile     = "tokens.csv"
)

// starting lets one API server start at a time, since a start sets package variables of Kubernetes.
var starting sync.Mutex

// apiServer is a kube-apiserver that keeps its address and its credentials over restarts.
type apiServer struct {
	dir, etcdURL string
	address      string
	token        string
	certificate  []byte
	// stop ends the current run, if any.
	stop func() error
}

func newAPIServer(dir, etcdURL string) (*apiServer, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, nil)
	if err != nil {
		return nil, err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		certFile: certificate, keyFile: key, signingKeyFile: signingKey,
		tokensFile: []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	return &apiServer{
		dir: dir, etcdURL: etcdURL, address: freePort, token: token, certificate: certificate,
		stop: func() error { return nil },
	}, nil
}

func (s *apiServer) config() *rest.Config {
	return &rest.Config{
		Host: "https://" + s.address, BearerToken: s.token, TLSClientConfig: rest.TLSClientConfig{CAData: s.certificate},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
}

func (s *apiServer) arguments() []string {
	return []string{
		"--etcd-servers=" + s.etcdURL,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--endpoint-reconciler-type=none", // The others refuse a loopback address.
		"--service-cluster-ip-range=192.0.2.0/24",
		"--tls-cert-file=" + filepath.Join(s.dir, certFile),
		"--tls-private-key-file=" + filepath.Join(s.dir, keyFile),
		"--token-auth-file=" + filepath.Join(s.dir, tokensFile),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://" + loopback,
		"--service-account-key-file=" + filepath.Join(s.dir, signingKeyFile),
		"--service-account-signing-key-file=" + filepath.Join(s.dir, signingKeyFile),
		"--disable-admission-plugins=ServiceAccount", // Nothing here makes the default account that it demands of Pods.
		"--enable-priority-and-fairness=false",
		"--profiling=false",
		// Without these two, an open watch holds a shutdown up for a minute.
		"--shutdown-send-retry-after=true",
		"--shutdown-watch-termination-grace-period=1s",
	}
}

func (s *apiServer) start(ctx context.Context) error {
	starting.Lock()
	defer starting.Unlock()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.address)
	if err != nil {
		return err
	}
	if s.address == freePort {
		s.address = listener.Addr().String()
	}
	// Kubernetes ends the process if it is cancelled while it starts, so ctx is heeded only afterwards.
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	exited, exit := context.WithCancelCause(context.WithoutCancel(ctx))
	var runErr error
	go func() {
		runErr = run(running, listener, s.arguments())
		_ = listener.Close() // It is closed already unless the start failed.
		exit(runErr)
	}()
	s.stop = func() error {
		cancel()
		<-exited.Done()
		if errors.Is(runErr, context.DeadlineExceeded) {
			return nil // It cut off a client that would not hang up.
		}
		return runErr
	}
	if err := s.waitUntilReady(exited); err != nil {
		return errors.Join(err, context.Cause(exited))
	}
	return ctx.Err()
}

func (s *apiServer) waitUntilReady(ctx context.Context) error {
	client, err := discovery.NewDiscoveryClientForConfig(s.config())
	if err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		return client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil, nil
	})
}

// run is kube-apiserver's main function, with a registry of its own so that it can be called more than once.
func run(ctx context.Context, listener net.Listener, arguments []string) error {
	registry := basecompatibility.NewComponentGlobalsRegistry()
	err := registry.Register(basecompatibility.DefaultKubeComponent,
		taggedVersion{compatibility.DefaultBuildEffectiveVersion()}, utilfeature.DefaultMutableFeatureGate.DeepCopy())
	if err != nil {
		return err
	}
	server := options.NewServerRunOptions()
	server.GenericServerRunOptions.ComponentGlobalsRegistry = registry
	flags := pflag.NewFlagSet("kube-apiserver", pflag.ContinueOnError)
	for _, group := range server.Flags().FlagSets {
		flags.AddFlagSet(group)
	}
	if err := flags.Parse(arguments); err != nil {
		return err
	}
	if err := registry.Set(); err != nil {
		return err
	}
	server.SecureServing.Listener = listener
	completed, err := server.Complete(ctx)
	if err != nil {
		return err
	}
	if problems := completed.Validate(); len(problems) > 0 {
		return utilerrors.NewAggregate(problems)
	}
	return app.Run(ctx, completed)
}

// taggedVersion replaces the v0.0.0 that Kubernetes reports when it is built as a library, and that Helm refuses.
type taggedVersion struct {
	basecompatibility.MutableEffectiveVersion
}

func (v taggedVersion) Info() *version.Info {
	info := v.MutableEffectiveVersion.Info()
	info.GitVersion = fmt.Sprintf("v%s.%s.0", info.Major, info.Minor)
	return info
}
