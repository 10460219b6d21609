package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

// podLinger is how long a Pod outlives its deleted Deployment.
const podLinger = 2 * time.Second

// node stands in for the kubelet and the controllers of Jobs and Deployments. It runs the real binary with the
// arguments, variables and ServiceAccount of the chart's Pods, which must pass the restricted Pod Security Standard.
type node struct {
	*world
	jobs map[types.UID]*container
	// pods has one replica of each Deployment.
	pods map[string]*container
	// hookOutput is that of the last Job, and controllerOutput that of every controller that has stopped.
	hookOutput, controllerOutput string
	// launch prepares the process of a Pod's first container.
	launch func(pod *corev1.Pod, args, variables []string) *exec.Cmd
}

// container is a running Pod.
type container struct {
	*background
	pod *corev1.Pod
	// addresses has a free loopback address in the place of each named port.
	addresses  map[string]string
	generation int64
	orphanedAt time.Time
}

func newNode(w *world) *node {
	n := &node{world: w, jobs: map[types.UID]*container{}, pods: map[string]*container{}}
	n.launch = n.launchBinary
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
	require.NoError(w.t, w.client.Patch(w.ctx(), namespace, w.mergePatch(`metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}`)))
	w.t.Cleanup(func() {
		for name := range n.pods {
			n.stopPod(name)
		}
		if w.t.Failed() {
			w.t.Logf("the last hook said:\n%s\nthe controllers said:\n%s", n.hookOutput, n.controllerOutput)
		}
	})
	return n
}

// step does what is due, and reports whether every Deployment is rolled out.
func (n *node) step() (settled bool) {
	n.t.Helper()
	ours := []client.ListOption{client.InNamespace(n.namespace), client.MatchingLabels{"app.kubernetes.io/name": "appsetstatus"}}
	var jobs batchv1.JobList
	var deployments appsv1.DeploymentList
	require.NoError(n.t, errors.Join(n.client.List(n.ctx(), &jobs, ours...), n.client.List(n.ctx(), &deployments, ours...)))
	for i := range jobs.Items {
		n.stepJob(&jobs.Items[i])
	}
	settled = true
	for i := range deployments.Items {
		settled = n.stepDeployment(&deployments.Items[i]) && settled
	}
	for name, pod := range n.pods {
		switch {
		case slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool { return d.Name == name }):
			continue
		case pod.orphanedAt.IsZero():
			pod.orphanedAt = time.Now()
		case time.Since(pod.orphanedAt) > podLinger:
			n.stopPod(name)
		}
		settled = false
	}
	return settled
}

func (n *node) stepJob(job *batchv1.Job) {
	n.t.Helper()
	pod := n.jobs[job.UID]
	if pod == nil {
		n.jobs[job.UID] = n.startPod(job.Name, job.Spec.Template)
		return
	}
	if job.Status.StartTime != nil || !pod.exited() {
		return
	}
	n.hookOutput = pod.output.String()
	require.NoError(n.t, n.client.Delete(n.ctx(), pod.pod))
	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1}
	conditions := []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
	if code := pod.cmd.ProcessState.ExitCode(); code != 0 {
		assert.Contains(n.t, job.Spec.PodFailurePolicy.Rules[0].OnExitCodes.Values, int32(code), "the hook broke: %s", n.hookOutput)
		job.Status = batchv1.JobStatus{StartTime: &now, Failed: 1}
		conditions = []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
	}
	for _, condition := range conditions {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: condition, Status: corev1.ConditionTrue})
	}
	require.NoError(n.t, n.client.Status().Update(n.ctx(), job))
}

func (n *node) stepDeployment(d *appsv1.Deployment) (rolledOut bool) {
	n.t.Helper()
	if pod := n.pods[d.Name]; pod != nil && pod.generation != d.Generation {
		n.stopPod(d.Name)
	}
	if n.pods[d.Name] == nil {
		n.pods[d.Name] = n.startPod(d.Name, d.Spec.Template)
		n.pods[d.Name].generation = d.Generation
	}
	pod := n.pods[d.Name]
	if pod.exited() {
		n.t.Fatalf("the Pod of %s has exited", d.Name)
	}
	if d.Status.ObservedGeneration == d.Generation {
		return true
	}
	for _, probe := range []*corev1.Probe{pod.pod.Spec.Containers[0].LivenessProbe, pod.pod.Spec.Containers[0].ReadinessProbe} {
		if _, ok := pod.fetch(probe.HTTPGet.Port.String(), probe.HTTPGet.Path); !ok {
			return false
		}
	}
	n.patchStatus(appsv1.SchemeGroupVersion.WithKind("Deployment"), d.Name, fmt.Sprintf(`status: {
  observedGeneration: %d, replicas: %[2]d, updatedReplicas: %[2]d, readyReplicas: %[2]d, availableReplicas: %[2]d,
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`,
		d.Generation, *d.Spec.Replicas))
	return true
}

func (n *node) startPod(name string, template corev1.PodTemplateSpec) *container {
	n.t.Helper()
	c := &container{pod: &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, addresses: map[string]string{}}
	c.pod.Namespace, c.pod.GenerateName = n.namespace, name+"-"
	require.NoError(n.t, n.client.Create(n.ctx(), c.pod))
	spec := template.Spec.Containers[0]
	args := slices.Clone(spec.Args)
	for _, port := range spec.Ports {
		c.addresses[port.Name] = podAddress(n.t)
		for i := range args {
			args[i] = strings.Replace(args[i], fmt.Sprintf("-addr=:%d", port.ContainerPort), "-addr="+c.addresses[port.Name], 1)
		}
	}
	variables := slices.Concat(n.variablesFrom(spec.EnvFrom), n.variables(spec.Env), []string{"AWS_EC2_METADATA_DISABLED=true"})
	c.background = n.startBackground(n.launch(c.pod, args, variables))
	return c
}

func (n *node) launchBinary(pod *corev1.Pod, args, variables []string) *exec.Cmd {
	n.t.Helper()
	kubeconfig := filepath.Join(n.t.TempDir(), "kubeconfig")
	require.NoError(n.t, sandbox.WriteKubeconfig(kubeconfig, n.serviceAccount(pod.Spec.ServiceAccountName), n.namespace))
	cmd := exec.Command(cliBinary(n.t), args...)
	cmd.Env = append(variables, "KUBECONFIG="+kubeconfig, "PATH="+os.Getenv("PATH"))
	return cmd
}

func (n *node) variablesFrom(sources []corev1.EnvFromSource) (variables []string) {
	n.t.Helper()
	for _, from := range sources {
		var source corev1.ConfigMap
		require.NoError(n.t, n.client.Get(n.ctx(), client.ObjectKey{Namespace: n.namespace, Name: from.ConfigMapRef.Name}, &source))
		for key, value := range source.Data {
			variables = append(variables, from.Prefix+key+"="+value)
		}
	}
	return variables
}

// podAddress picks below the kernel's range of ephemeral ports, so that no connection takes the port before the Pod does.
func podAddress(t *testing.T) string {
	for range 100 {
		if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 10_000+rand.IntN(20_000))); err == nil {
			require.NoError(t, listener.Close())
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}

func (n *node) variables(env []corev1.EnvVar) (variables []string) {
	n.t.Helper()
	for _, variable := range env {
		if variable.ValueFrom == nil {
			variables = append(variables, variable.Name+"="+variable.Value)
			continue
		}
		var source corev1.ConfigMap
		reference := variable.ValueFrom.ConfigMapKeyRef
		require.NoError(n.t, client.IgnoreNotFound(n.client.Get(n.ctx(), client.ObjectKey{Namespace: n.namespace, Name: reference.Name}, &source)))
		if value, found := source.Data[reference.Key]; found {
			variables = append(variables, variable.Name+"="+value)
		} else {
			require.Equal(n.t, new(true), reference.Optional, "the Pod would not start without %s", reference.Key)
		}
	}
	return variables
}

func (n *node) stopPod(name string) {
	pod := n.pods[name]
	delete(n.pods, name)
	pod.stop()
	n.controllerOutput += pod.output.String()
	assert.NoError(n.t, n.client.Delete(n.ctx(), pod.pod))
}

func (c *container) fetch(port, path string) (body string, ok bool) {
	return fetchText(c.addresses[port], path)
}

func fetchText(address, path string) (body string, ok bool) {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return "", false
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	return string(content), err == nil && response.StatusCode == http.StatusOK
}

// background is a program in the background. Its output may be read once it has exited.
type background struct {
	cmd    *exec.Cmd
	output bytes.Buffer
	done   chan struct{}
}

func (w *world) startBackground(cmd *exec.Cmd) *background {
	w.t.Helper()
	p := &background{cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	require.NoError(w.t, cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // ProcessState has the exit code.
	}()
	w.t.Cleanup(p.stop)
	return p
}

func (p *background) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *background) stop() {
	if p.cmd.Process.Signal(os.Interrupt) != nil {
		_ = p.cmd.Process.Kill() // It has exited, or this is Windows.
	}
	<-p.done
}

func (p *background) result() commandResult {
	<-p.done
	return commandResult{stdout: p.output.String(), exitCode: p.cmd.ProcessState.ExitCode()}
}
