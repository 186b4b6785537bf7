package output

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// Rights are the owner, group, mode and extended attributes of an entry in a folder, to be given to its copy.
type Rights struct{ rights }

// RightsAt returns the rights of the entry at path, for which os.Lstat gave info.
func RightsAt(path string, info fs.FileInfo) Rights {
	return forExactCopy(newRights(info, entryPath(path).attributes()))
}

// RightsOf returns the rights of an open file, for which Stat gave info.
func RightsOf(file *os.File, info fs.FileInfo) Rights {
	return forExactCopy(newRights(info, openFile{file}.attributes()))
}

func forExactCopy(r rights) Rights {
	r.sameContent = true
	return Rights{r}
}

// Mode includes the entry's type.
func (r Rights) Mode() fs.FileMode { return r.mode }

// Owner returns the owner's user ID.
func (r Rights) Owner() int { return r.owner }

// Equal reports whether two entries have the same type and rights.
func (r Rights) Equal(other Rights) bool {
	return r.mode == other.mode && r.owner == other.owner && r.group == other.group &&
		maps.EqualFunc(r.attributes, other.attributes, bytes.Equal)
}

// ForNewContent returns rights that carry no signature of the old content.
func (r Rights) ForNewContent() Rights {
	r.sameContent = false
	return r
}

// ForData returns rights for new content that is never run.
func (r Rights) ForData() Rights {
	r.rights = r.withoutPrivileges()
	r.mode &^= 0o111
	return r.ForNewContent()
}

// MovedTo returns the rights for a copy that lies in or below the folder to, of an entry in the folder from.
// They shut out those whom the folders above the original do, unless the folders above the copy do so already.
func (r Rights) MovedTo(from, to string) Rights {
	for _, gate := range gatesLeftBehind(from, to) {
		groupPasses := gate.admitsGroup(r.group)
		r.mode &^= 0o007
		if !groupPasses || r.has(aclAttribute) {
			r.mode &^= 0o070
		}
		if r.owner != gate.owner && r.owner != 0 && !groupPasses {
			r.owner = os.Geteuid()
			r.mode &^= fs.ModeSetuid
		}
	}
	return r
}

// GiveTo gives the rights to an entry of ours that nobody else can reach yet, and names the kinds that it cannot have.
func (r Rights) GiveTo(path string) (missing []string, err error) {
	missing, err = r.apply(entryPath(path))
	if err != nil {
		return nil, err
	}
	for i, item := range missing {
		missing[i] = kindOf(item)
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	// Nobody misses root as the owner of what anyone may read.
	given := newRights(info, nil)
	isLink := r.mode.Type() == fs.ModeSymlink
	if given.owner != r.owner && !isLink && (r.owner != 0 || !r.anyoneReads()) {
		missing = append(missing, "the original's owner")
	}
	if given.group != r.group && given.mode.Perm() != r.mode.Perm() && (r.group != 0 || !r.anyoneReads()) {
		missing = append(missing, "the original's group")
	}
	slices.Sort(missing)
	return slices.Compact(missing), nil
}

// kindOf gives one name to all ordinary attributes, since a folder may have any number of different ones.
func kindOf(missing string) string {
	name, isAttribute := strings.CutPrefix(missing, describeAttribute(""))
	switch {
	case !isAttribute:
		return missing
	case name == aclAttribute || name == defaultACLAttribute:
		return "the ACL"
	case signsContent(name):
		return "the signature (security.ima or security.evm)"
	}
	return "some extended attributes"
}

// MakePrivate makes a folder ours alone, with no attributes and nothing that it would hand down to new entries.
func MakePrivate(folder string) error {
	entry := entryPath(folder)
	_ = entry.Chown(os.Geteuid(), -1) // it is ours already, unless we are root
	if err := entry.Chmod(0o700); err != nil && !lacksModes(err) {
		return err
	}
	for name := range entry.attributes() {
		err := entry.removeAttribute(name) // a security module may keep its label
		if err != nil && (name == aclAttribute || name == defaultACLAttribute) {
			return err
		}
	}
	return nil
}

// A Leeway says how a copy's rights may fall short of the original's.
type Leeway struct {
	Writer   int  // who made the copy; a user who is not root cannot carry everything over
	Narrowed bool // MovedTo may have shut people out
}

// Mismatch says how the rights of a copy differ from what GiveTo would make of r, or is empty.
func (r Rights) Mismatch(copied Rights, leeway Leeway) string {
	unprivileged := leeway.Writer != 0
	want := r.mode
	if copied.owner != r.owner {
		if !leeway.Narrowed && (!unprivileged || copied.owner != leeway.Writer) {
			return fmt.Sprintf("has the owner %d, not %d", copied.owner, r.owner)
		}
		want &^= fs.ModeSetuid
	}
	if copied.group != r.group {
		if !unprivileged {
			return fmt.Sprintf("has the group %d, not %d", copied.group, r.group)
		}
		want = r.forAnotherGroup(want)
	}
	if leeway.Narrowed {
		want &^= 0o077 &^ copied.mode
	}
	if copied.mode != want {
		return fmt.Sprintf("has the mode %v, not %v", copied.mode, want)
	}
	for _, name := range slices.Concat(r.attributesInOrder(), copied.attributesInOrder()) {
		needsRoot := strings.HasPrefix(name, "security.") || strings.HasPrefix(name, "trusted.")
		switch {
		case r.has(name) == copied.has(name) && bytes.Equal(r.attributes[name], copied.attributes[name]):
		case signsContent(name) || name == "security.selinux": // these depend on the content and the place
		case unprivileged && needsRoot && !copied.has(name):
		case name == aclAttribute && want != r.mode && r.has(name) && copied.has(name): // it holds the mode too
		default:
			return "differs in " + describeAttribute(name)
		}
	}
	return ""
}
