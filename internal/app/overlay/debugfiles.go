package overlay

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/run/output"
)

// A debugFile is one that Temper wrote for a replacement. It needs no stamp, since it goes by that one's build id.
type debugFile struct {
	path, fromRoot string
	id             []byte
}

// usableDebugFiles returns the debug files of the replacements that are used. One that has no place is left out
// without a warning, since no command needs it to run.
func usableDebugFiles(found []debugFile, replacements []File) (usable []File) {
	if len(found) == 0 {
		return nil
	}
	var ids [][]byte
	for _, r := range replacements {
		_, id := debugfile.Inspect(r.Path)
		ids = append(ids, id)
	}
	for _, f := range found {
		isUsed := slices.ContainsFunc(ids, func(id []byte) bool { return bytes.Equal(id, f.id) })
		if isUsed && f.hasPlace() {
			usable = append(usable, File{Path: f.path, Installed: f.fromRoot, IsDebugFile: true})
		}
	}
	return usable
}

// hasPlace reports whether the file can stand in for another debug file, or be added to the system's tree.
func (f debugFile) hasPlace() bool {
	if _, err := os.Lstat(f.fromRoot); err == nil {
		kind, _ := debugfile.Inspect(f.fromRoot)
		return kind == debugfile.Foreign
	}
	for folder := filepath.Dir(f.fromRoot); output.Within(folder, debugfile.SystemTree); folder = filepath.Dir(folder) {
		if _, err := os.ReadDir(folder); !os.IsNotExist(err) {
			return err == nil
		}
	}
	return false
}
