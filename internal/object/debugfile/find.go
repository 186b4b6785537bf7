package debugfile

import (
	"errors"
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
	if err != nil {
		return nil, err
	}
	file := &File{img, at}
	if err := check(img); err != nil {
		img.Close()
		return nil, file.mismatch(err)
	}
	return file, nil
}

// HasDWARF reports whether a file holds DWARF of its own.
func HasDWARF(img *elfimage.Image) bool {
	return len(img.Content(img.Section(".debug_info"))) > 0 || len(img.Content(img.Section(".zdebug_info"))) > 0
}

// Find returns the debug file of the located program, or nil. It also says what is wrong with each file that it met
// on the way.
func (l Locator) Find(want Identity) (found *File, passedOver []error) {
	var places []Locator
	if len(want.BuildID) > 0 {
		places = l.inTrees(PathByBuildID(want.BuildID))
	}
	if name := want.Link.Name; name != "" {
		places = append(places, l.byLink(name)...)
	}
	return l.firstOf(places, func(at Locator) (*File, error) { return Open(at, want) })
}

// byLink returns the places that a link stands for. gdb tries the folder by which the program was named, and the one
// in which it really lies.
func (l Locator) byLink(name string) (places []Locator) {
	named, _ := filepath.Abs(filepath.Dir(l.Path)) // see folder
	for _, folder := range slices.Compact([]string{l.folder(), named}) {
		places = append(places, l.at(folder+"/"+name), l.at(folder+"/.debug/"+name))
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
