package app

import (
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile/modulename"
)

// An owner is the module that an entry of a profile is of.
type owner struct {
	module
	// certain says that the entry has the module's code or its whole path. Otherwise their names are only alike.
	certain bool
}

// owners finds the modules of an application that the entries of profiles are of.
type owners struct {
	app          application
	fingerprints map[string]elfimage.Fingerprint // by file, as far as they were needed
}

// of gives counts to the module that has their code, whatever it is called. Otherwise the paths decide, and for the
// counts of an older build they may differ in their version numbers.
func (o owners) of(e entry) (owner, bool) {
	named, isAtPath := o.app.moduleAt(e.name)
	if e.isCounts() {
		if isAtPath && o.fingerprintOf(named) == e.build {
			return owner{named.shownAs(e.name), true}, true
		}
		for _, m := range o.app.modules() {
			if o.fingerprintOf(m) == e.build {
				return owner{m, true}, true
			}
		}
	}
	if isAtPath {
		return owner{named.shownAs(e.name), true}, true
	}
	closest := closestByPath(o.app.modules(), e.name)
	if s, isSystem := o.app.(*system); isSystem && e.isCounts() {
		closest = s.otherVersionsOf(e.name)
	}
	if len(closest) == 0 || len(closest) > 1 && e.isCounts() {
		return owner{}, false
	}
	m := closest[0]
	isWhole := func(name string) bool { return e.name == m.file || strings.HasSuffix(e.name, "/"+name) }
	hasBase := func(name string) bool { return modulename.CommonEnd(name, e.name) > 0 }
	// A recording holds all that ran, so a name that is only alike is most likely another file's.
	return owner{m, slices.ContainsFunc(m.names, isWhole)}, e.isCounts() || slices.ContainsFunc(m.paths(), hasBase)
}

// paths returns all by which a profile may know a module.
func (m module) paths() []string { return append([]string{m.file}, m.names...) }

// closestByPath returns the modules whose paths are most like a name, if any is like it at all.
func closestByPath(modules []module, name string) (closest []module) {
	best := 1
	for _, m := range modules {
		likeness := 0
		for _, own := range m.paths() {
			likeness = max(likeness, modulename.Likeness(own, name))
		}
		if likeness > best {
			best = likeness
			closest = nil
		}
		if likeness == best {
			closest = append(closest, m)
		}
	}
	return closest
}

// fingerprintOf is zero for a module that cannot be read.
func (o owners) fingerprintOf(m module) elfimage.Fingerprint {
	if _, known := o.fingerprints[m.file]; !known {
		o.fingerprints[m.file] = elfimage.Fingerprint{}
		if img, err := elfimage.Open(m.file); err == nil {
			o.fingerprints[m.file] = img.Fingerprint()
			img.Close()
		}
	}
	return o.fingerprints[m.file]
}
