package output

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
)

// The extended attributes that decide who may do what.
const (
	aclAttribute          = "system.posix_acl_access"
	defaultACLAttribute   = "system.posix_acl_default"
	capabilitiesAttribute = "security.capability"
)

const setID = fs.ModeSetuid | fs.ModeSetgid

// rights is what a file carries besides its content.
type rights struct {
	mode         fs.FileMode
	owner, group int
	attributes   map[string][]byte // a nil value is one that we may not read
	sameContent  bool              // they are for an exact copy, so a signature of the content stays true
}

func readRights(path string) (rights, error) {
	info, err := os.Stat(path)
	if err != nil {
		return rights{}, err
	}
	return newRights(info, followedAttributes(path)), nil
}

func newRights(info fs.FileInfo, attributes map[string][]byte) rights {
	status := info.Sys().(*syscall.Stat_t)
	return rights{mode: info.Mode(), owner: int(status.Uid), group: int(status.Gid), attributes: attributes}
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
		isShutOut := slices.ContainsFunc(gatesLeftBehind(folderOf(path), folder), func(g gate) bool {
			return !g.admitsGroup(r.group)
		})
		if err == nil && (!shared || isShutOut) {
			r.mode &^= 0o070
		}
	}
	return r
}

// apply gives the rights to a file of ours, and names those that it cannot have.
func (r rights) apply(file holder) (missing []string, err error) {
	// A change of owner clears set-id bits and capabilities, so it comes first. Only root may give a file away.
	hasGroup := file.Chown(-1, r.group) == nil
	hasOwner := file.Chown(r.owner, -1) == nil
	granted := r
	if !hasOwner {
		granted.mode &^= fs.ModeSetuid
	}
	if !hasGroup {
		granted.mode = r.forAnotherGroup(granted.mode)
	}
	if !r.anyoneReads() {
		_ = file.removeAttribute(aclAttribute) // which the folder may have handed down
	}
	for _, name := range r.attributesInOrder() {
		if r.giveAttribute(file, name) == nil {
			continue
		}
		missing = append(missing, describeAttribute(name))
		if name == aclAttribute {
			granted.mode &^= 0o077
		}
	}
	// Last, since setting an attribute needs the right to write.
	err = file.Chmod(granted.mode)
	if err != nil && !lacksModes(err) {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	lost := rights{mode: r.mode &^ info.Mode()}
	return append(lost.privileges(), missing...), nil
}

// lacksModes reports whether chmod failed as it does on FAT and some network file systems.
func lacksModes(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)
}

// forAnotherGroup leaves the group and all others only what both had, since the bits are now for other people.
func (r rights) forAnotherGroup(mode fs.FileMode) fs.FileMode {
	common := mode >> 3 & mode & r.leastInACL(owningGroup, namedGroup)
	return mode&^(fs.ModeSetgid|0o077) | common<<3 | common
}

// The tags of an ACL's entries, from linux/posix_acl.h.
const (
	namedUser   = 0x02
	owningGroup = 0x04
	namedGroup  = 0x08
)

// leastInACL returns the permissions that every entry with one of the tags has. The mode shows only their upper limit.
func (r rights) leastInACL(tags ...byte) fs.FileMode {
	// From linux/posix_acl_xattr.h. An entry starts with a tag and the permissions, each of 16 bits, little-endian.
	const headerSize, entrySize = 4, 8
	least := fs.FileMode(0o7)
	acl := r.attributes[aclAttribute]
	for at := headerSize; at+entrySize <= len(acl); at += entrySize {
		if slices.Contains(tags, acl[at]) {
			least &= fs.FileMode(acl[at+2])
		}
	}
	return least
}

// attributesInOrder puts the ACL last. It sets the mode too, and so may take away our right to set the others.
func (r rights) attributesInOrder() []string {
	names := slices.Sorted(maps.Keys(r.attributes))
	if i := slices.Index(names, aclAttribute); i >= 0 {
		names = append(slices.Delete(names, i, i+1), aclAttribute)
	}
	return names
}

func (r rights) giveAttribute(file holder, name string) error {
	value := r.attributes[name]
	if value == nil || signsContent(name) && !r.sameContent {
		return errors.ErrUnsupported
	}
	// A security module may have given the same label, which we need not have the right to set.
	if present, err := file.attribute(name); err == nil && slices.Equal(present, value) {
		return nil
	}
	return file.setAttribute(name, value)
}
