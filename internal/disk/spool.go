package disk

import (
	"os"
)

// SpoolDir returns the folder for large temporary files: chosen, if that is
// set, and otherwise the system's. /var/tmp is preferred to /tmp, which is
// often held in RAM.
func SpoolDir(chosen string) (string, error) {
	if chosen != "" {
		return chosen, os.MkdirAll(chosen, 0o700)
	}
	const onDisk = "/var/tmp"
	if os.TempDir() == "/tmp" {
		if probe, err := Temp(onDisk); err == nil {
			return onDisk, probe.Close()
		}
	}
	return os.TempDir(), nil
}
