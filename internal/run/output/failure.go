package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Failure words an error in writing path for the user. It returns nil for nil.
func Failure(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w%s", path, Cause(err), advice(err))
}

// Cause leaves out the path that an error names, which may be a temporary file that the user has not heard of.
func Cause(err error) error {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		return named.Err
	}
	if named, ok := errors.AsType[*os.LinkError](err); ok {
		return named.Err
	}
	return err
}

func advice(err error) string {
	number, _ := errors.AsType[syscall.Errno](err)
	switch number {
	case syscall.ENOSPC, syscall.EDQUOT:
		return "; free some space there or name another place"
	case syscall.ENAMETOOLONG:
		return "; choose a shorter name"
	case syscall.EFBIG:
		return "; raise the limit that ulimit -f sets, or name another file system"
	case syscall.ENOENT:
		return "; make the folder first"
	case syscall.EACCES, syscall.EPERM, syscall.EROFS, syscall.ENOTDIR, syscall.ELOOP:
		return "; name another place"
	}
	return ""
}
