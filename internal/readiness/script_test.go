package readiness_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/healthtest"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/lua"
)

// asHealth is the mapping that docs/health.md gives for the Application script.
func asHealth(state appsetstatus.State) lua.Result {
	result := lua.Result{Status: "Progressing", Message: strings.TrimSuffix(string(state.Reason)+": "+state.Message, ": ")}
	switch {
	case state.IsTrue():
		return lua.Result{Status: "Healthy", Message: state.Message}
	case state.IsFalse() && !state.Reason.Transient():
		result.Status = "Degraded"
	case state.Reason == appsetstatus.ReasonSuspended:
		result.Status = "Suspended"
	}
	return result
}

func TestRuleAgreesWithTheScript(t *testing.T) {
	table, err := healthtest.Read(filepath.Join(readiness.ScriptDir, healthtest.FileName))
	require.NoError(t, err)
	for _, test := range table.Tests {
		name := strings.TrimSuffix(filepath.Base(test.InputPath), ".yaml")
		t.Run(name, func(t *testing.T) {
			app := readiness.Load(t, name)
			when, err := readiness.ParseWhen(app.Annotations[appsetstatus.AnnotationReadyWhen])
			state := readiness.Rule{When: when}.Judge(app)
			if err != nil {
				state = appsetstatus.FailedWith(fmt.Errorf("annotation %s: %w", appsetstatus.AnnotationReadyWhen, err), "")
			}
			test.Want.Message = readiness.Quote(test.Want.Message) // A script cannot cut a string.
			assert.Equal(t, test.Want, asHealth(state))
			assert.Equal(t, state.Reason.Transient() || test.Want.Status == "Degraded", state.IsFalse(), "errors fail, and waiting does not")
		})
	}
}
