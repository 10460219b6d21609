//go:build !unix

package git

import (
	"errors"
	"os"
)

func lockDirectory(string) (*os.File, error) { return nil, errors.ErrUnsupported }
