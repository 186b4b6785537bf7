package pipeline

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/rewrite/hook"
)

// ExpandFolders returns a list of profiles with the files of each folder, at any depth, in that folder's place.
// It leaves out hidden files, and those that a counting copy has not filled.
func ExpandFolders(profiles []string) (files []string, _ error) {
	for _, path := range profiles {
		if !isFolder(path) {
			files = append(files, path)
			continue
		}
		inside, err := profilesIn(path)
		if err != nil {
			return nil, err
		}
		if len(inside) == 0 {
			return nil, fmt.Errorf("the folder %s holds no profile", path)
		}
		files = append(files, inside...)
	}
	return files, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func profilesIn(folder string) (files []string, _ error) {
	top := folder + "/" // or a link to a folder would not be followed
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		isHidden := err == nil && path != top && strings.HasPrefix(entry.Name(), ".")
		if isHidden && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || isHidden {
			return err
		}
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 && !hook.IsTemporary(path) {
			files = append(files, path)
		}
		return err
	})
	return files, err
}
