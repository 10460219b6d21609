//go:build unix

package git

import (
	"errors"
	"os"
	"syscall"
)

// lockDirectory fails if another holds the lock. It lasts until the file is closed or the process ends.
func lockDirectory(dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
