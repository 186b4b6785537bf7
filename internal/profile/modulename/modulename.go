// Package modulename compares the paths by which profiles name programs and libraries with those that they have now.
package modulename

import (
	"path"
	"regexp"
	"strings"
)

var version = regexp.MustCompile(`[0-9]+(\.[0-9]+)*`)

// WithoutVersions spells lib/libLLVM.so.21.1 and lib/libLLVM.so.22.1 alike.
func WithoutVersions(name string) string { return ReplaceVersions(name, "#") }

// ReplaceVersions puts a text in the place of each version number.
func ReplaceVersions(name, with string) string { return version.ReplaceAllLiteralString(name, with) }

// CommonEnd counts the last elements that two paths share.
func CommonEnd(a, b string) (n int) {
	x, y := strings.Split(path.Clean(a), "/"), strings.Split(path.Clean(b), "/")
	for n < min(len(x), len(y)) && x[len(x)-1-n] == y[len(y)-1-n] {
		n++
	}
	return n
}

// Likeness says how alike two paths are. It is zero unless their base names differ at most in version numbers. More
// folders in common count for more than the same numbers.
func Likeness(a, b string) int {
	likeness := 2 * CommonEnd(WithoutVersions(a), WithoutVersions(b))
	if CommonEnd(a, b) > 0 {
		likeness++
	}
	return likeness
}

var emulator = regexp.MustCompile(
	`^((buildkit-)?qemu-(aarch64|x86_64)([-.].*)?|box64|FEX(Interpreter|Loader)?|rosetta)$`)

// IsEmulator reports whether a file is named like one of the usual emulators that run a single Linux program.
func IsEmulator(name string) bool { return emulator.MatchString(path.Base(name)) }
