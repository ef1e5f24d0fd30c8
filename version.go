package daozhang

import "bytes"

// Unstamped stands where the template names its release, until a build puts the version there.
const Unstamped = "0.0.0-unstamped"

// Stamped is the template of that release.
func Stamped(version string) []byte {
	return bytes.ReplaceAll(Template, []byte(Unstamped), []byte(version))
}
