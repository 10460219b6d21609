package notify

import (
	"net/url"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/argoproj/notifications-engine/pkg/services"
	enginehttp "github.com/argoproj/notifications-engine/pkg/util/http"
	"github.com/sirupsen/logrus"
)

// trustedCertificates has the PEM certificates of argocd-tls-certs-cm by host. The engine has one resolver for the
// whole process.
var trustedCertificates atomic.Pointer[map[string]string]

// configureEngine sets what the engine keeps in global variables.
var configureEngine = sync.OnceFunc(func() {
	logrus.AddHook(fatalToPanic{})
	logrus.SetFormatter(withoutEngineLogs{logrus.StandardLogger().Formatter})
	trustedCertificates.Store(&map[string]string{})
	enginehttp.SetCertResolver(func(hostAndPort string) ([]string, error) {
		if certificates := (*trustedCertificates.Load())[(&url.URL{Host: hostAndPort}).Hostname()]; certificates != "" {
			return []string{certificates}, nil
		}
		return nil, nil
	})
	// The engine would refuse a workflow behind a relay, or on a host that it does not know.
	services.WorkflowsURLPattern = regexp.MustCompile("")
})

// fatalToPanic turns the engine's log.Fatalf into a panic, which a delivery recovers from.
type fatalToPanic struct{}

func (fatalToPanic) Levels() []logrus.Level { return []logrus.Level{logrus.FatalLevel} }

func (fatalToPanic) Fire(entry *logrus.Entry) error {
	if calledByEngine() {
		panic(entry.Message)
	}
	return nil
}

// withoutEngineLogs drops the engine's log lines, which hold credentials, and keeps those of an embedding program.
type withoutEngineLogs struct{ logrus.Formatter }

func (f withoutEngineLogs) Format(entry *logrus.Entry) ([]byte, error) {
	if calledByEngine() {
		return nil, nil
	}
	return f.Formatter.Format(entry)
}

func calledByEngine() bool {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, "github.com/argoproj/notifications-engine/") {
			return true
		}
	}
	return false
}
