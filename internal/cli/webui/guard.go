package webui

import (
	"crypto/subtle"
	"net/http"
	"strings"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
	noTokenMessage = "This request has no token, or that of an earlier run. Open the address that was printed at the start."
)

// guard keeps out other users of the machine, and other sites in the user's browser.
type guard struct {
	host, token string
	// pageKey is the value of a cookie that opens the static files, so that a link needs no token. It opens nothing
	// else, since a browser sends cookies to every port of a host.
	pageKey string
}

func (g guard) sameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case r.Host != g.host:
			http.Error(w, "This server answers only as "+g.host+".", http.StatusForbidden)
		case origin != "" && origin != "http://"+g.host:
			http.Error(w, "This server answers no request from another origin.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (g guard) page(next http.Handler) http.Handler {
	_, port, _ := strings.Cut(g.host, ":")
	name := "appsetstatus-" + port
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if same(r.URL.Query().Get("token"), g.token) {
			http.SetCookie(w, &http.Cookie{Name: name, Value: g.pageKey, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		} else if cookie, err := r.Cookie(name); err != nil || !same(cookie.Value, g.pageKey) {
			http.Error(w, noTokenMessage, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (g guard) api(next http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !same(r.Header.Get("Authorization"), "Bearer "+g.token) {
			http.Error(w, noTokenMessage, http.StatusUnauthorized)
			return
		}
		next(w, r)
	})
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
