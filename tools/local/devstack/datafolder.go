package devstack

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// DataFolder keeps a stack across restarts. A save is written beside the last one and renamed, so a kill leaves one of them whole.
type DataFolder struct {
	path string
	lock *os.File
}

const (
	dataLock                   = ".daozhang-data"
	latest, previous, unsealed = "latest", "previous", "next"
)

// OpenDataFolder takes a folder that is new, empty or was used this way, for this process alone.
func OpenDataFolder(path string) (*DataFolder, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	d := &DataFolder{path: path}
	present, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	if len(present) > 0 && !d.has(dataLock) {
		return nil, errors.New("it holds other files; name a new folder")
	}
	if d.lock, err = os.OpenFile(d.in(dataLock), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if err := lock(d.lock); err != nil {
		d.Close()
		return nil, fmt.Errorf("another daozhang dev may be using it: %w", err)
	}
	if !d.has(latest) && d.has(previous) {
		if err := os.Rename(d.in(previous), d.in(latest)); err != nil {
			d.Close()
			return nil, err
		}
	}
	return d, nil
}

// Close lets another process use the folder.
func (d *DataFolder) Close() { _ = d.lock.Close() }

func (d *DataFolder) in(names ...string) string {
	return filepath.Join(append([]string{d.path}, names...)...)
}

func (d *DataFolder) has(name string) bool {
	_, err := os.Stat(d.in(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (d *DataFolder) replace(write func(folder string) error) error {
	if err := errors.Join(os.RemoveAll(d.in(unsealed)), os.RemoveAll(d.in(previous))); err != nil {
		return err
	}
	if err := write(d.in(unsealed)); err != nil {
		return err
	}
	if err := os.Rename(d.in(latest), d.in(previous)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(d.in(unsealed), d.in(latest)); err != nil {
		return errors.Join(err, os.Rename(d.in(previous), d.in(latest)))
	}
	return os.RemoveAll(d.in(previous))
}
