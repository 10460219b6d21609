package scm

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// refusals answers with a status as one service does. CONTRIBUTING.md names the documents that the mocks follow.
type refusals func(status int) http.HandlerFunc

// serviceRefusals has them by the provider's title.
var serviceRefusals = map[string]refusals{
	"GitHub": githubRefusal, "GitLab": gitlabRefusal, "Gitea": plainRefusal,
	"Bitbucket Server": bitbucketServerRefusal, "Bitbucket Cloud": bitbucketRefusal,
	"Azure DevOps": azureRefusal, "AWS CodeCommit": awsRefusal, "plugin": plainRefusal,
}

// unquotable differs each time and echoes the credential, as no message may.
func unquotable() string { return fmt.Sprintf("request %d with %s", time.Now().UnixNano(), goodToken) }

func inHalfAnHour() string { return strconv.FormatInt(time.Now().Add(30*time.Minute).Unix(), 10) }

func plainRefusal(status int) http.HandlerFunc { return refusing(status) }

func githubRefusal(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Reset", inHalfAnHour())
		w.Header().Set("X-RateLimit-Remaining", "4999")
		if status == http.StatusTooManyRequests {
			w.Header().Set("X-RateLimit-Remaining", "0")
		}
		writeJSON(w, status, object{"message": unquotable(), "documentation_url": "https://docs.github.com/rest", "status": strconv.Itoa(status)})
	}
}

func gitlabRefusal(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if status != http.StatusTooManyRequests {
			writeJSON(w, status, object{"message": fmt.Sprintf("%d %s - %s", status, http.StatusText(status), unquotable())})
			return
		}
		w.Header().Set("RateLimit-Remaining", "0")
		w.Header().Set("RateLimit-Reset", inHalfAnHour())
		w.Header().Set("Retry-After", "1800")
		replying(status, "text/plain", "Retry later\n")(w, r)
	}
}

func gitlabNotFound(what string) http.HandlerFunc {
	return answering(http.StatusNotFound, object{"message": "404 " + what + " Not Found"})
}

func bitbucketServerRefusal(status int) http.HandlerFunc {
	return bitbucketServerException(status, nil)
}

func bitbucketServerException(status int, name any) http.HandlerFunc {
	return answering(status, object{"errors": []object{{"context": nil, "message": unquotable(), "exceptionName": name}}})
}

func bitbucketRefusal(status int) http.HandlerFunc {
	return answering(status, object{"type": "error", "error": object{"message": unquotable()}})
}

func azureRefusal(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1800")
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", inHalfAnHour())
		}
		azureRefusing(status, "VssServiceException")(w, r)
	}
}

func azureRefusing(status int, typeKey string) http.HandlerFunc {
	return answering(status, object{"$id": "1", "innerException": nil, "message": unquotable(), "typeKey": typeKey, "errorCode": 0})
}

func awsRefusal(status int) http.HandlerFunc {
	return awsRefusing(status, map[int]string{
		http.StatusUnauthorized: "NotAuthorized", http.StatusForbidden: "AccessDeniedException", http.StatusNotFound: "UnknownOperationException",
		http.StatusTooManyRequests: "ThrottlingException", http.StatusInternalServerError: "InternalFailure",
	}[status])
}

func awsRefusing(status int, code string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		replying(status, awsJSON, fmt.Sprintf(`{"__type":%q,"message":%q}`, code, unquotable()))(w, r)
	}
}

func answering(status int, body any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, status, body) }
}

// mockAPI refuses, in its service's way, what that service does not document.
type mockAPI struct {
	routes *http.ServeMux
	refuse refusals
}

func newMockAPI(refuse refusals) mockAPI { return mockAPI{http.NewServeMux(), refuse} }

// route serves a pattern with only the given query parameters. "name=value" is required, and "name<=100" is a bounded number.
func (m mockAPI) route(pattern, parameters string, handler http.HandlerFunc) {
	m.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		query, valid := r.URL.Query(), true
		for rule := range strings.FieldsSeq(parameters) {
			name, value, hasValue := strings.Cut(rule, "=")
			name, isBound := strings.CutSuffix(name, "<")
			if bound, _ := strconv.Atoi(value); isBound && number(r, name) > bound || hasValue && !isBound && query.Get(name) != value {
				valid = false
			}
			query.Del(name)
		}
		if !valid || len(query) > 0 {
			m.refuse(http.StatusBadRequest)(w, r)
			return
		}
		handler(w, r)
	})
}

// guarded lets only requests with one of the header's values through, and answers unknown routes with the API's own 404.
func (m mockAPI) guarded(header string, values ...string) http.Handler {
	m.routes.Handle("/", m.refuse(http.StatusNotFound))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains(values, r.Header.Get(header)) {
			m.refuse(http.StatusUnauthorized)(w, r)
			return
		}
		m.routes.ServeHTTP(w, r)
	})
}

// answerIf answers with body if it was found, and otherwise by missing.
func answerIf(found bool, body any, missing http.HandlerFunc) http.HandlerFunc {
	if found {
		return answering(http.StatusOK, body)
	}
	return missing
}
