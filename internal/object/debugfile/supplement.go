package debugfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// The sections that name a supplementary file, to which dwz -m has moved what several programs share.
const (
	gnuSupplementSection      = ".gnu_debugaltlink"
	standardSupplementSection = ".debug_sup"
)

// pathAt is where the standard section has the path, after a version and a flag.
const pathAt = 3

// supplementLink is the content of either section.
type supplementLink struct {
	path string
	id   []byte
	// isSupplement is set in the standard section of the supplementary file itself.
	isSupplement bool
}

func supplementLinkOf(img *elfimage.Image) (_ supplementLink, found bool) {
	if path, id, found := bytes.Cut(img.Content(img.Section(gnuSupplementSection)), []byte{0}); found {
		return supplementLink{path: string(path), id: id}, true
	}
	content := img.Content(img.Section(standardSupplementSection))
	path, rest, found := bytes.Cut(content[min(pathAt, len(content)):], []byte{0})
	size, n := binary.Uvarint(rest)
	if !found || n <= 0 || size > uint64(len(rest)-n) {
		return supplementLink{}, false
	}
	return supplementLink{string(path), rest[n:][:size], content[pathAt-1] != 0}, true
}

// Supplement returns the supplementary file of the located file, whose image holds DWARF. It returns nil, and no
// error, if the DWARF names none.
func (l Locator) Supplement(img *elfimage.Image) (*File, error) {
	link, found := supplementLinkOf(img)
	if !found || link.isSupplement {
		return nil, nil
	}
	file, passedOver := l.firstOf(l.supplementPlaces(link), func(at Locator) (*File, error) {
		return open(at, link.check)
	})
	switch {
	case file != nil:
		return file, nil
	case len(passedOver) > 0:
		return nil, passedOver[0]
	}
	return nil, fmt.Errorf("the supplementary file %q is not there", link.path)
}

func (l Locator) supplementPlaces(link supplementLink) []Locator {
	places := []Locator{l.at(link.path)}
	if !filepath.IsAbs(link.path) {
		places[0].Path = l.folder() + "/" + link.path
	}
	if len(link.id) > 0 {
		places = append(places, l.inTrees(PathByBuildID(link.id))...)
	}
	// A debug package that is only unpacked has the file in its own tree, where the link names the system's.
	if _, below, found := strings.Cut(link.path, "/.dwz/"); found {
		places = append(places, l.inTrees(".dwz/"+below)...)
		if tree, _, found := strings.Cut(l.folder(), "/.build-id/"); found {
			places = append(places, l.at(tree+"/.dwz/"+below))
		}
	}
	return places
}

func (link supplementLink) check(img *elfimage.Image) error {
	own, _ := supplementLinkOf(img)
	if bytes.Equal(buildID(img), link.id) || own.isSupplement && bytes.Equal(own.id, link.id) {
		return nil
	}
	return errors.New("is the supplementary file of another build")
}

// SupplementPath returns the path by which a file's DWARF names a supplementary file, or nothing.
func SupplementPath(img *elfimage.Image) string {
	link, _ := supplementLinkOf(img)
	return link.path
}

// NamingSupplement returns a section as it is, unless it names a supplementary file and there is another path for that.
func NamingSupplement(s elfimage.Unloaded, path string) elfimage.Unloaded {
	start, isLink := map[string]int{gnuSupplementSection: 0, standardSupplementSection: pathAt}[s.Name]
	if !isLink || path == "" || start > len(s.Data) {
		return s
	}
	_, rest, _ := bytes.Cut(s.Data[start:], []byte{0})
	s.Data = slices.Concat(s.Data[:start], []byte(path), []byte{0}, rest)
	return s
}
