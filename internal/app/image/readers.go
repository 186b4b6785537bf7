package image

import (
	"io/fs"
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

// guardsAt lists the files that one must be able to read to be let read an output, which has the given blobs.
func (i *Image) guardsAt(destination string, blobs []v1.Descriptor) []string {
	guards := i.guards(slices.Concat(i.ownBlobs(), blobs))
	around := realPath(destination)
	if slices.ContainsFunc(guards, func(guard string) bool { return isShutAway(realPath(guard), around) }) {
		return append(guards, filepath.Join(i.scratch, privateFile))
	}
	return guards
}

// isShutAway reports whether a folder above a file keeps out somebody who might get to the destination.
func isShutAway(file, destination string) bool {
	for folder := filepath.Dir(destination); folder != "/"; folder = filepath.Dir(folder) {
		if modeOf(folder)&0o011 == 0 { // nobody else gets there
			return false
		}
	}
	for folder := filepath.Dir(file); !isWithin(destination, folder); folder = filepath.Dir(folder) {
		if modeOf(folder)&0o011 != 0o011 {
			return true
		}
	}
	return false
}

// modeOf takes what does not exist yet to be open to all.
func modeOf(path string) fs.FileMode {
	info, err := os.Stat(path)
	if err != nil {
		return fs.ModePerm
	}
	return info.Mode()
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
