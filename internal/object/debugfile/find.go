package debugfile

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// A File is an open debug file, which the caller must close. Its image has only sections and symbols.
type File struct {
	*elfimage.Image
	Locator
}

// Open reads the debug file at a place, and reports if it is not the one that is meant.
func Open(at Locator, want Identity) (*File, error) {
	return open(at, func(img *elfimage.Image) error {
		if err := want.check(img); err != nil {
			return err
		}
		if len(img.Symbols) == 0 && !HasDWARF(img) {
			return errors.New("has neither symbols nor DWARF")
		}
		return nil
	})
}

func open(at Locator, check func(*elfimage.Image) error) (*File, error) {
	img, err := elfimage.OpenDebug(at.OnHost())
	if malformed, ok := errors.AsType[*elfimage.FormatError](err); ok {
		return nil, at.unsuitable(malformed.Err)
	}
	if err != nil {
		return nil, err
	}
	if err := check(img); err != nil {
		img.Close()
		return nil, at.unsuitable(err)
	}
	return &File{img, at}, nil
}

// unsuitable names the file as its users see it. The reason reads as the rest of that sentence.
func (l Locator) unsuitable(reason error) error { return fmt.Errorf("%s %w", l.Path, reason) }

// HasDWARF reports whether a file holds DWARF of its own.
func HasDWARF(img *elfimage.Image) bool {
	return len(img.Content(img.Section(".debug_info"))) > 0 || len(img.Content(img.Section(".zdebug_info"))) > 0
}

// Find returns the debug file of the located program, or nil. It also says what is wrong with each file that it met
// on the way.
func (l Locator) Find(want Identity) (found *File, passedOver []error) {
	return l.firstOf(l.places(want), func(at Locator) (*File, error) { return Open(at, want) })
}

// FindFor is [Locator.Find] for a program that is at hand, so that its sections can be compared too.
func (l Locator) FindFor(program *elfimage.Image) (found *File, passedOver []error) {
	return l.firstOf(l.places(IdentityOf(program)), func(at Locator) (*File, error) { return openFor(program, at) })
}

// OpenFor is [Open] for a program that is at hand, and a path on this system.
func OpenFor(program *elfimage.Image, path string) (*File, error) {
	return openFor(program, Locator{Path: path})
}

func openFor(program *elfimage.Image, at Locator) (*File, error) {
	file, err := Open(at, IdentityOf(program))
	if err != nil {
		return nil, err
	}
	if err := file.CheckDescribes(program); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (l Locator) places(want Identity) (places []Locator) {
	if len(want.BuildID) > 0 {
		places = l.inTrees(PathByBuildID(want.BuildID))
	}
	if name := want.Link.Name; name != "" {
		places = append(places, l.byLink(name)...)
	}
	return places
}

// byLink returns the places that a link stands for. gdb tries the folder by which the program was named, and the one
// in which it really lies.
func (l Locator) byLink(name string) (places []Locator) {
	named, _ := filepath.Abs(filepath.Dir(l.Path)) // see folder
	for _, folder := range slices.Compact([]string{l.folder(), named}) {
		places = append(places, l.at(folder+"/"+name), l.at(folder+"/"+HiddenFolder+"/"+name))
		places = append(places, l.inTrees(folder+"/"+name)...)
	}
	return append(places, l.inTrees(name)...)
}

// firstOf returns the first file that exists and can be opened. A link may have the name of the file that holds it,
// so that file is left out.
func (l Locator) firstOf(places []Locator, open func(Locator) (*File, error)) (found *File, passedOver []error) {
	self, _ := l.withoutLinks(l.Path) // a file that is gone is met nowhere
	tried := []string{l.at(self).OnHost()}
	for _, place := range places {
		path, err := place.withoutLinks(place.Path)
		place.Path = path
		if err != nil || slices.Contains(tried, place.OnHost()) {
			continue
		}
		tried = append(tried, place.OnHost())
		found, err := open(place)
		if err == nil {
			return found, passedOver
		}
		passedOver = append(passedOver, err)
	}
	return nil, passedOver
}
