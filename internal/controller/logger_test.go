package controller

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLogSettingsAsArgoCDSpellsThem(t *testing.T) {
	for level, lines := range map[string]int{"trace": 3, "DEBUG": 3, "": 2, "info": 2, "warn": 1, "Warning": 1, "error": 1, "fatal": 1, "panic": 1} {
		for format, start := range map[string]string{"JSON": "{", "json": "{", "Text": "time=", "": "time="} {
			var out strings.Builder
			logger, err := newLogger(&out, format, level)
			require.NoError(t, err)
			logger.V(1).Info("detail")
			logger.Info("news")
			logger.Error(errors.New("broken"), "fault")
			assert.Equal(t, lines, strings.Count(out.String(), "\n"), level)
			assert.True(t, strings.HasPrefix(out.String(), start), out.String())
		}
	}
}
