// Package realpath resolves paths as the kernel does.
package realpath

import (
	"path/filepath"
	"syscall"
)

// Of returns the absolute path of something that exists, with no link in it.
func Of(path string) (string, error) {
	if !filepath.IsAbs(path) {
		current, err := syscall.Getwd()
		if err != nil {
			return "", err
		}
		path = current + "/" + path // Join would cancel a ".." against a link
	}
	return filepath.EvalSymlinks(path)
}
