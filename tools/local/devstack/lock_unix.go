//go:build unix

package devstack

import (
	"os"

	"golang.org/x/sys/unix"
)

// lock holds until the file is closed or the process ends.
func lock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) }
