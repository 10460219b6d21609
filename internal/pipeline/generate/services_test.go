package generate

import (
	"context"
	"encoding/json"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// stubService answers with one item, whose key names the method.
type stubService struct {
	params  map[string]any
	err     error
	request scm.Request
	specs   []json.RawMessage
}

func (s *stubService) answer(key string, request scm.Request, spec json.RawMessage) ([]scm.Item, error) {
	s.request, s.specs = request, append(s.specs, spec)
	return []scm.Item{{Key: key, Params: maps.Clone(s.params)}}, s.err
}

func (s *stubService) Repositories(_ context.Context, request scm.Request, spec json.RawMessage) ([]scm.Item, error) {
	return s.answer("shop/cart@main", request, spec)
}

func (s *stubService) PullRequests(_ context.Context, request scm.Request, spec json.RawMessage) ([]scm.Item, error) {
	return s.answer("17", request, spec)
}

func (s *stubService) Plugin(_ context.Context, request scm.Request, spec json.RawMessage) ([]scm.Item, error) {
	return s.answer("0", request, spec)
}

func TestServicesGetOriginsAndValues(t *testing.T) {
	service := &stubService{params: map[string]any{"branch": "main"}}
	const spec = `{values: {b: "{{.branch}}"}}`
	result := generate(t, &Generator{SCM: service}, goTemplate, `[{scmProvider: `+spec+`, pullRequest: `+spec+`, plugin: `+spec+`}]`)
	assert.Equal(t, []string{"scmProvider[shop/cart@main]", "pullRequest[17]", "plugin[0]"}, outline(result))
	assert.Equal(t, []string{"map[b:main]", "map[b:main]", "map[b:main]"}, printed(t, result, "values"))
	assert.Equal(t, scm.Request{Namespace: "tenant", SetName: "shop", GoTemplate: true}, service.request)
}

func TestServiceFailureKeepsItsReason(t *testing.T) {
	g := &Generator{SCM: &stubService{err: appsetstatus.Errorf(appsetstatus.ReasonRateLimited, "slow down")}}
	assert.Equal(t, []string{"pullRequest RateLimited"}, outline(generate(t, g, legacy, `[{pullRequest: {}}]`)))
}

func TestPluginParameters(t *testing.T) {
	owner := map[string]any{"quota": 1e6}
	g := &Generator{SCM: &stubService{params: map[string]any{"owner": owner}}}
	const generators = `[{plugin: {input: {parameters: {env: prod}}}}]`
	assert.Equal(t, map[string]any{"owner.quota": "1e+06"}, onlyParams(t, generate(t, g, legacy, generators)))
	assert.Equal(t, map[string]any{
		"owner": owner, "generator": map[string]any{"input": map[string]any{"parameters": map[string]any{"env": "prod"}}},
	}, onlyParams(t, generate(t, g, goTemplate, generators)))
}
