package webui

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// api answers the page.
type api struct {
	client   *setclient.Client
	settings Settings
}

func (a api) serveSettings(w http.ResponseWriter, _ *http.Request) { reply(w, a.settings, nil) }

func (a api) serveHistory(w http.ResponseWriter, r *http.Request) {
	var lines []setclient.HistoryLine
	set, err := a.client.Get(r.Context(), setclient.Query{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")})
	if err == nil {
		lines, err = a.client.History(r.Context(), set)
	}
	reply(w, lines, err)
}

func reply(w http.ResponseWriter, value any, err error) {
	if err != nil {
		fault := faultOf(err)
		http.Error(w, fault.Message, fault.Code)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // It fails only if the page is gone.
}

func (a api) streamSets(w http.ResponseWriter, r *http.Request) {
	a.stream(w, r, setclient.Query{Namespace: a.settings.Namespace, Liveness: true})
}

func (a api) streamSet(w http.ResponseWriter, r *http.Request) { a.stream(w, r, queryOf(r)) }

func queryOf(r *http.Request) setclient.Query {
	return setclient.Query{Namespace: r.PathValue("namespace"), Name: r.PathValue("name"), AllEntries: true, Liveness: true}
}

// stream writes an [Update] on a line of its own for each reading, until the page goes away.
func (a api) stream(w http.ResponseWriter, r *http.Request, query setclient.Query) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	var last []byte
	for found, err := range a.watch(r.Context(), query) {
		views := make([]SetView, len(found))
		for i := range found {
			views[i] = viewOf(&found[i])
			if !query.AllEntries {
				views[i].Status.Applications = nil
			} else if missing := view.LeftOut(&found[i]); missing != "" {
				views[i].Notes = []string{missing}
			}
		}
		update := Update{Sets: &views}
		if err != nil {
			update = Update{Fault: new(faultOf(err))}
		}
		line, _ := json.Marshal(update) // What came from JSON always encodes.
		if bytes.Equal(line, last) {
			line = []byte("{}")
		} else {
			last = line
		}
		if _, err := w.Write(append(line, '\n')); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}

func faultOf(err error) Fault {
	fault := Fault{Code: http.StatusBadGateway, Message: err.Error()}
	_, refused := errors.AsType[setclient.Refusal](err)
	switch {
	case refused:
		fault.Code = http.StatusConflict
	case errors.Is(err, setclient.ErrNotFound):
		fault.Code = http.StatusNotFound
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		fault.Code = http.StatusForbidden
	}
	return fault
}
