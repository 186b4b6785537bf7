package output

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// A gate is a folder that not everyone may pass. It guards all that lies below it, whatever modes the files there have.
type gate struct{ rights }

// FolderHides reports whether a folder above the file at hidden keeps out somebody who might get to the one at exposed.
// Neither file needs to exist.
func FolderHides(hidden, exposed string) bool {
	return len(gatesLeftBehind(folderOf(hidden), folderOf(exposed))) > 0
}

// folderOf returns the folder that a path leads into.
func folderOf(path string) string { return filepath.Dir(resolveExisting(path)) }

// gatesLeftBehind returns the gates of the folder from that keep out somebody who might get to the folder to.
// Whatever moves from the one to the other must keep those people out by its own mode.
func gatesLeftBehind(from, to string) (left []gate) {
	behind, ahead := gatesOf(from), gatesOf(to)
	for _, path := range slices.Sorted(maps.Keys(behind)) {
		_, isShared := ahead[path]
		if !isShared && !slices.ContainsFunc(slices.Collect(maps.Values(ahead)), behind[path].admitsAllOf) {
			left = append(left, behind[path])
		}
	}
	return left
}

// gatesOf returns the gates among a folder and those above it, by their paths. What does not exist yet is open to all.
func gatesOf(folder string) map[string]gate {
	found := map[string]gate{}
	for folder = resolveExisting(folder); folder != "/"; folder = filepath.Dir(folder) {
		r, err := readRights(folder)
		if err == nil && !r.anyonePasses() {
			found[folder] = gate{r}
		}
	}
	return found
}

func (r rights) anyonePasses() bool {
	const pass fs.FileMode = 0o1
	return r.mode&0o011 == 0o011 && r.leastInACL(namedUser, owningGroup, namedGroup)&pass != 0
}

// admitsAllOf reports whether all who pass the other gate are sure to pass this one. Root passes any gate, and we
// have passed this one already.
func (g gate) admitsAllOf(other gate) bool {
	admitsOwner := other.owner == 0 || other.owner == os.Geteuid() || other.owner == g.owner
	// Without the group's bit, an ACL lets nobody through either.
	admitsGroup := other.mode&0o010 == 0 || g.admitsGroup(other.group) && !other.has(aclAttribute)
	return admitsOwner && admitsGroup && other.mode&0o001 == 0
}

// admitsGroup takes an ACL to shut some member out.
func (g gate) admitsGroup(group int) bool {
	return g.group == group && g.mode&0o010 != 0 && !g.has(aclAttribute)
}
