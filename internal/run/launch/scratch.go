package launch

import (
	"os"
	"path/filepath"
	"slices"
)

// A Scratch is a temporary folder in which programs may run. It is removed even if the caller is killed.
type Scratch struct{ folder folder }

// NewScratch makes a temporary folder. The caller must close it.
func NewScratch() (*Scratch, error) {
	f, err := makeFolder()
	if err != nil {
		return nil, err
	}
	return &Scratch{f}, nil
}

// Top returns the folder itself. Anyone may pass through it, and only we can list it.
func (s *Scratch) Top() string { return s.folder.top }

// Private returns a folder in it that only we can enter.
func (s *Scratch) Private() string { return s.folder.cache }

// Mirror repeats the surroundings of a folder whose path is absolute and has no links. It returns the vacant place of
// that folder among them. It may be called once.
func (s *Scratch) Mirror(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	r, err := routeTo(dir)
	if err != nil {
		return "", err
	}
	r.dirs = slices.DeleteFunc(r.dirs, func(on string) bool { return on == dir })
	m := mirror{root: s.folder.root, program: info}
	return filepath.Join(m.root, dir), m.repeat(r)
}

// Close removes the folder. The warnings say what could not be removed.
func (s *Scratch) Close() (warnings []string) { return s.folder.remove() }
