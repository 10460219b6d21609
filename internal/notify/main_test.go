//go:debug x509usefallbackroots=1

package notify

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"
)

// fixedHosts are those of the services whose clients take no address.
var fixedHosts = []string{"api.pagerduty.com", "events.pagerduty.com", "api.pushover.net", "api.telegram.org", "api.opsgenie.com"}

// fixedHostsHandler answers for all of them.
var fixedHostsHandler atomic.Pointer[http.Handler]

// TestMain leads every request that is not for loopback to a proxy on loopback, which answers it itself.
func TestMain(m *testing.M) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: fixedHosts, NotAfter: time.Now().Add(24 * time.Hour)}
	encoded, _ := x509.CreateCertificate(rand.Reader, template, template, public, private)
	certificate, _ := x509.ParseCertificate(encoded)
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	x509.SetFallbackRoots(roots)

	hosts := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*fixedHostsHandler.Load()).ServeHTTP(w, r) }))
	hosts.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private}}}
	hosts.StartTLS()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server, err := net.Dial("tcp", hosts.Listener.Addr().String())
		if err != nil || r.Method != http.MethodConnect {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}))
	for name, value := range map[string]string{
		"HTTPS_PROXY": proxy.URL, "HTTP_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": "", "GCE_METADATA_HOST": proxy.Listener.Addr().String(),
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_PROFILE": "", "AWS_DEFAULT_PROFILE": "", "AWS_CA_BUNDLE": "", "AWS_MAX_ATTEMPTS": "1",
	} {
		_ = os.Setenv(name, value)
	}
	configureEngine()
	os.Exit(m.Run())
}
