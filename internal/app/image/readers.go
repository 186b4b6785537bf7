package image

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// privateFile, in the scratch folder, is a file that only we can read. It stands for an input whose readers no file's
// mode describes.
const privateFile = "private"

// guardsWith lists the files that one must be able to read to be let read an output, which has the given blobs.
func (i *Image) guardsWith(blobs []v1.Descriptor) []string {
	return i.guards(slices.Concat(i.ownBlobs(), blobs))
}

// PathOf returns the folder or file that holds an image, or "" if the name is of none on this machine.
func PathOf(name string) string {
	l, _ := parseName(name) // whoever opens it will say what is wrong
	return l.path
}

func isWithin(path, folder string) bool { return folder == "/" || strings.HasPrefix(path, folder+"/") }

// realPath returns an absolute path with no link in it. The file itself need not exist.
func realPath(path string) string {
	if !filepath.IsAbs(path) {
		current, _ := os.Getwd() // without one, nothing can be read or written at the path
		path = current + "/" + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	folder, name := filepath.Split(path)
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	return filepath.Join(folder, name)
}

// commonOwner returns the user who owns all of the files that exist, or -1.
func commonOwner(paths []string) int {
	var owners []uint32
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			owners = append(owners, info.Sys().(*syscall.Stat_t).Uid)
		}
	}
	owners = slices.Compact(owners)
	if len(owners) != 1 {
		return -1
	}
	return int(owners[0])
}
