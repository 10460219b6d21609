package controller

import (
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/go-logr/logr"
)

// argoLogLevels are those that Argo CD takes besides the names that slog knows.
var argoLogLevels = map[string]slog.Level{
	"": slog.LevelInfo, "trace": slog.LevelDebug, "warning": slog.LevelWarn, "fatal": slog.LevelError, "panic": slog.LevelError,
}

func newLogger(out io.Writer, format, levelName string) (logr.Logger, error) {
	level, known := argoLogLevels[strings.ToLower(levelName)]
	if !known && level.UnmarshalText([]byte(levelName)) != nil {
		return logr.Logger{}, fmt.Errorf("--loglevel: %q is not debug, info, warn or error", levelName)
	}
	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(format) {
	case "json":
		return logr.FromSlogHandler(slog.NewJSONHandler(out, options)), nil
	case "text", "":
		return logr.FromSlogHandler(slog.NewTextHandler(out, options)), nil
	default:
		return logr.Logger{}, fmt.Errorf("--logformat: %q is not json or text", format)
	}
}
