package hook

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/profile/format/counts"
)

// PathVariable names the environment variable that overrides the path of the counts file.
const PathVariable = "TEMPER_PROFILE"

// Destination says where a counting copy keeps its counts, unless PathVariable names another place.
// If another module or build has the file, the copy counts in a side file, whose name has its own tag.
type Destination struct {
	Path string
	// PerProcess makes Path the start of the name PATH.PID.fdata.
	PerProcess bool
	// Replace lets the copy take the name from another build's counts file, which moves to that build's side file.
	// It also lets the copy use a side file if the name is that of something else, such as BOLT's profile.
	Replace bool
	// Private makes files that only their owner may read.
	Private bool
}

// Parts of the names of counts files.
const (
	BoltSuffix = ".fdata"
	TagMark    = ".build-" // comes before the tag in a side file's name
)

// FileMode returns the permissions of a new counts file, before the umask.
func (d Destination) FileMode() int64 {
	if d.Private {
		return 0o600
	}
	return 0o666
}

// SideSuffix ends the name of a side file. Scripts that were written for BOLT look for *.fdata.
func (d Destination) SideSuffix() string {
	if d.PerProcess || d.Replace {
		return BoltSuffix
	}
	return ""
}

// Warning says what stands in the way of a copy with this layout, or is empty if nothing does.
func (d Destination) Warning(layout *counts.Layout) string {
	start := startOf(d.Path)
	isOwn := bytes.Equal(start, layout.Head[:counts.HeaderSize]) || bytes.HasPrefix(start, layout.Claim())
	if d.PerProcess || len(start) == 0 || isOwn {
		return ""
	}
	outcome := fmt.Sprint("; until it is removed, the copy counts in ", d.Path, TagMark, layout.Tag(), d.SideSuffix())
	switch isCounts := counts.Matches(start); {
	case isCounts && d.Replace:
		return ""
	case isCounts:
		return d.Path + " exists and is for another build" + outcome
	case d.Replace:
		return d.Path + " exists and is not a counts file" + outcome
	}
	return d.Path + " exists and is not a counts file; the copy will not count until it is removed"
}

// IsTemporary reports whether path is a counts file that is still being made, or was when its process was killed.
// Such a file holds no counts. It starts with a claim or, from an earlier release, has a name like FILE.new-bcap.
func IsTemporary(path string) bool {
	letters, marked := strings.CutPrefix(filepath.Ext(path), ".new-")
	hasTemporaryName := marked && letters != "" && strings.Trim(letters, "abcdefghijklmnop") == ""
	return hasTemporaryName || counts.IsUnfinished(startOf(path))
}

// startOf returns up to a header's length of a regular file, and nothing of any other.
func startOf(path string) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // only read
	start, _ := io.ReadAll(io.NewSectionReader(file, 0, counts.HeaderSize))
	return start
}
