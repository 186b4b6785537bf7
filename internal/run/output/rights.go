package output

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/pkg/xattr"
)

// The extended attributes that decide who may do what.
const (
	aclAttribute          = "system.posix_acl_access"
	capabilitiesAttribute = "security.capability"
)

const setID = fs.ModeSetuid | fs.ModeSetgid

// rights is what a file carries besides its content.
type rights struct {
	mode         fs.FileMode
	owner, group int
	attributes   map[string][]byte // a nil value is one that we may not read
}

func readRights(path string) (rights, error) {
	info, err := os.Stat(path)
	if err != nil {
		return rights{}, err
	}
	status := info.Sys().(*syscall.Stat_t)
	r := rights{mode: info.Mode(), owner: int(status.Uid), group: int(status.Gid), attributes: map[string][]byte{}}
	names, _ := xattr.List(path) // a file system may have none
	for _, name := range names {
		r.attributes[name], _ = xattr.Get(path, name)
	}
	return r, nil
}

func (r rights) has(attribute string) bool {
	_, found := r.attributes[attribute]
	return found
}

// anyoneReads takes an ACL to shut somebody out.
func (r rights) anyoneReads() bool { return r.mode&0o044 == 0o044 && !r.has(aclAttribute) }

// privileges names what a process gains by running the file.
func (r rights) privileges() (names []string) {
	if r.mode&fs.ModeSetuid != 0 {
		names = append(names, "the set-user-id bit")
	}
	if r.mode&fs.ModeSetgid != 0 {
		names = append(names, "the set-group-id bit")
	}
	if r.has(capabilitiesAttribute) {
		names = append(names, describeAttribute(capabilitiesAttribute))
	}
	return names
}

func describeAttribute(name string) string {
	if name == capabilitiesAttribute {
		return "the capabilities (" + name + ")"
	}
	return "the extended attribute " + name
}

// withoutPrivileges is for new content in an old file's place. The kernel takes them away on a write, too.
func (r rights) withoutPrivileges() rights {
	r.mode &^= setID
	r.attributes = maps.Clone(r.attributes)
	maps.DeleteFunc(r.attributes, func(name string, _ []byte) bool {
		return name == capabilitiesAttribute || signsContent(name)
	})
	return r
}

// signsContent reports whether an attribute holds a hash or a signature, which is wrong for any other content.
func signsContent(name string) bool { return name == "security.ima" || name == "security.evm" }

// replacing returns the rights of a version of the program that has r, in the place of a file that has old.
func (r rights) replacing(old rights) rights {
	old = old.withoutPrivileges()
	if old.mode&0o111 == 0 { // as mktemp and touch leave it
		old.mode |= r.mode & (old.mode & 0o444 >> 2)
	}
	if !r.anyoneReads() || len(r.privileges()) > 0 {
		r.mode = r.mode&setID | old.mode&(r.mode|0o700)
		return r
	}
	maps.Copy(old.attributes, r.attributes)
	return old
}

// limitedTo shuts out all but the owner, and the group if that may read every source.
func (r rights) limitedTo(sources []string, folder string) rights {
	r.mode &^= 0o007
	for _, path := range sources {
		source, err := readRights(path)
		shared := source.group == r.group && source.mode&0o040 != 0 && !source.has(aclAttribute) && !r.has(aclAttribute)
		reaches := groupReaches(folderOf(path), r.group) || !groupReaches(folder, r.group)
		if err == nil && (!shared || !reaches) {
			r.mode &^= 0o070
		}
	}
	return r
}

// apply gives the rights to a file of ours, and names those that it cannot have.
func (r rights) apply(file *os.File) (missing []string, err error) {
	// A change of owner clears set-id bits and capabilities, so it comes first. Only root may give a file away.
	hasGroup := file.Chown(-1, r.group) == nil
	hasOwner := file.Chown(r.owner, -1) == nil
	granted := r
	if !hasOwner {
		granted.mode &^= fs.ModeSetuid
	}
	if !hasGroup {
		// The group's bits would now be for other people.
		common := r.mode >> 3 & r.mode & 0o007
		granted.mode = granted.mode&^(fs.ModeSetgid|0o077) | common<<3 | common
	}
	if !r.anyoneReads() {
		_ = xattr.FRemove(file, aclAttribute) // which the folder may have handed down
	}
	for _, name := range slices.Sorted(maps.Keys(r.attributes)) {
		if setAttribute(file, name, r.attributes[name]) == nil {
			continue
		}
		missing = append(missing, describeAttribute(name))
		if name == aclAttribute {
			granted.mode &^= 0o077
		}
	}
	// Last, since setting an attribute needs the right to write. FAT and some network file systems have no modes.
	err = file.Chmod(granted.mode)
	if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	lost := rights{mode: r.mode &^ info.Mode()}
	return append(lost.privileges(), missing...), nil
}

func setAttribute(file *os.File, name string, value []byte) error {
	if value == nil || signsContent(name) {
		return errors.ErrUnsupported
	}
	// A security module may have given the same label, which we need not have the right to set.
	if present, err := xattr.FGet(file, name); err == nil && slices.Equal(present, value) {
		return nil
	}
	return xattr.FSet(file, name, value)
}
