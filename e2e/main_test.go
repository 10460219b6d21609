// Package e2e tests the controller and the CLI on a real API server, which runs inside the test process.
//
// A test starts with newWorld, which gives it a namespace of its own as Argo CD's home. The harness_*_test.go files
// have all that a world can do. One cluster serves the whole package, since linking and starting it is slow.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

// parallelTests is more than a small machine has cores, since these tests mostly wait.
const parallelTests = "8"

var (
	sharedCluster *sandbox.Cluster
	// scratchDir lasts as long as the process.
	scratchDir string
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	ctrllog.SetLogger(logr.Discard())
	flag.DurationVar(&patience, "patience", patience, "how long a test waits for anything")
	if err := flag.Set("test.parallel", parallelTests); err != nil { // The command line is parsed later, and wins.
		return err
	}
	if scratchDir, err = os.MkdirTemp("", "appsetstatus-e2e-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratchDir)) }()
	if err := isolateEnvironment(); err != nil {
		return err
	}
	ctx := context.Background()
	if sharedCluster, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sharedCluster.Stop()) }()
	if err := installAllCRDs(ctx, sharedCluster); err != nil {
		return err
	}
	m.Run()
	return nil
}

// installAllCRDs extends a CRD that validates and prunes status as Argo CD's does.
func installAllCRDs(ctx context.Context, cluster *sandbox.Cluster) error {
	if err := cluster.InstallStockCRD(ctx); err != nil {
		return err
	}
	_, err := crds.Install(ctx, cluster.Config(), crds.Manage)
	return err
}

// isolateEnvironment keeps the tests away from the clusters, accounts and credentials of whoever runs them.
func isolateEnvironment() error {
	absent := filepath.Join(scratchDir, "absent")
	var err error
	for name, value := range map[string]string{
		"KUBECONFIG": absent, "KUBERNETES_SERVICE_HOST": "", "SSH_AUTH_SOCK": "",
		"GITHUB_TOKEN": "", "GITLAB_TOKEN": "", "GITEA_TOKEN": "",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent, "AWS_PROFILE": "", "AWS_SESSION_TOKEN": "",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}
