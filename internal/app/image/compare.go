package image

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// CheckDerived returns nil if other has i's configuration, i's layers first, and the same entries: types, modes,
// owners, extended attributes, link targets and groups of hard links. It may differ in the content of files, and may
// have more empty counts files and regular files at the added paths, with their folders. Both images must have been
// unpacked.
func (i *Image) CheckDerived(other *Image, added ...string) error {
	if i.files == nil || other.files == nil {
		return errNotUnpacked
	}
	err := compareConfigs(i, other)
	if err == nil {
		err = compareFiles(i.files, other.files, added)
	}
	if err != nil {
		return oneLineError{err}
	}
	return nil
}

// ReplacedIn returns the paths of i's regular files that the further layers of a derived image have anew.
// All others have the same content in both.
func (i *Image) ReplacedIn(derived *Image) (paths []string) {
	for at, n := range derived.files.all() {
		if n.kind == tar.TypeReg && n.layer > len(i.manifest.Layers) && i.files.find(at) != nil {
			paths = append(paths, at)
		}
	}
	return paths
}

func compareConfigs(original, other *Image) error {
	// These digests are of the uncompressed layers, so they last through a copy that compresses them anew.
	layers, otherLayers := original.config.RootFS.DiffIDs, other.config.RootFS.DiffIDs
	if len(otherLayers) < len(layers) || !slices.Equal(layers, otherLayers[:len(layers)]) {
		return errors.New("it does not start with the same layers")
	}
	history, otherHistory := original.config.History, other.config.History
	if len(otherHistory) < len(history) || !slices.EqualFunc(history, otherHistory[:len(history)], sameJSON) {
		return errors.New("it does not start with the same history")
	}
	var e editor
	fields, otherFields := e.object(original.configText), e.object(other.configText)
	names := slices.AppendSeq(slices.Collect(maps.Keys(fields)), maps.Keys(otherFields))
	slices.Sort(names)
	for _, name := range names {
		if name != "rootfs" && name != "history" && !sameJSON(fields[name], otherFields[name]) {
			return fmt.Errorf("its configuration differs in %q", name)
		}
	}
	return e.err
}

// sameJSON ignores spacing, escapes and the order of fields. A missing value is the same as null.
func sameJSON(a, b json.RawMessage) bool {
	value := func(text []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&v) // it is part of a valid document, or empty
		return v
	}
	return reflect.DeepEqual(value(a), value(b))
}

func compareFiles(original, other *node, added []string) error {
	// The groups of hard links are the same if each name has the same first name in both.
	firstNames, otherFirstNames := map[*inode]string{}, map[*inode]string{}
	for at, n := range original.all() {
		counterpart := other.find(at)
		if counterpart == nil {
			return fmt.Errorf("it lacks %s", at)
		}
		if what := difference(n.inode, counterpart.inode); what != "" {
			return fmt.Errorf("%s differs in its %s", at, what)
		}
		if firstName(firstNames, n, at) != firstName(otherFirstNames, counterpart, at) {
			return fmt.Errorf("%s differs in its hard links", at)
		}
	}
	for at, n := range other.all() {
		if original.find(at) != nil {
			continue
		}
		// What such a folder holds is checked in its turn.
		isNewFolder := len(n.children) > 0 && len(n.attributes) == 0
		isAdded := slices.Contains(added, at) && n.kind == tar.TypeReg && n.mode&^0o666 == 0
		if !isNewFolder && (!isCountsFile(n.inode) && !isAdded || otherFirstNames[n.inode] != "") {
			return fmt.Errorf("it adds %s", at)
		}
	}
	return nil
}

func firstName(names map[*inode]string, n *node, at string) string {
	if names[n.inode] == "" {
		names[n.inode] = at
	}
	return names[n.inode]
}

func difference(a, b *inode) string {
	switch {
	case a.kind != b.kind:
		return "type"
	case a.mode != b.mode:
		return "mode"
	case a.uid != b.uid || a.gid != b.gid:
		return "owner"
	case a.target != b.target:
		return "target"
	case (a.kind == tar.TypeChar || a.kind == tar.TypeBlock) && (a.major != b.major || a.minor != b.minor):
		return "device number"
	case !maps.Equal(a.unsignedAttributes(), b.unsignedAttributes()):
		return "extended attributes"
	}
	return ""
}
