package devstack

import (
	"os"

	"golang.org/x/sys/windows"
)

// lock holds until the file is closed or the process ends.
func lock(file *os.File) error {
	const atOnce = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	return windows.LockFileEx(windows.Handle(file.Fd()), atOnce, 0, 1, 0, new(windows.Overlapped))
}
