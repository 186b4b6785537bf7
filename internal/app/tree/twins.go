package tree

import (
	"context"
	"os"
	"path/filepath"
)

// TwinsOf returns a regular file with those in its folder that have the same content and rights, as hard links or as
// copies. They are sorted. What cannot be read is no twin.
func TwinsOf(file string) (twins []string) {
	own, err := readEntry(file, file)
	if err != nil {
		return []string{file}
	}
	entries, err := os.ReadDir(filepath.Dir(file))
	if err != nil {
		return []string{file}
	}
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(file), entry.Name())
		info, err := entry.Info()
		if path == file || err == nil && info.Size() == own.stamp.size && isTwin(own, path) {
			twins = append(twins, path)
		}
	}
	if len(twins) == 0 { // it has just been removed
		return []string{file}
	}
	return twins
}

func isTwin(file *entry, path string) bool {
	other, err := readEntry(path, path)
	if err != nil || !other.isFile() || !other.rights.Equal(file.rights) {
		return false
	}
	if other.stamp.inode == file.stamp.inode {
		return true
	}
	same, _ := sameContent(context.Background(), file.name, path)
	return same
}
