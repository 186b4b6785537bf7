package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/profile/modulename"
)

// ownProfiles is [ExpandFolders] for one program. A folder may hold the profiles of a whole application, so those of
// other modules are left out.
func ownProfiles(ctx context.Context, program string, profiles []string, opts MatchOptions) (own []string, _ error) {
	for _, given := range profiles {
		files, err := ExpandFolders([]string{given})
		if err == nil && isFolder(given) {
			files, err = withoutForeign(ctx, program, given, files, opts)
		}
		if err != nil {
			return nil, err
		}
		own = append(own, files...)
	}
	return own, nil
}

// withoutForeign returns the files of a folder that are the program's.
func withoutForeign(ctx context.Context, program, folder string, files []string, opts MatchOptions) ([]string, error) {
	self, err := identify(program, opts)
	if err != nil {
		return nil, err
	}
	recordsIt := map[string]bool{}
	countsNames := map[string][]string{} // by file
	likeness := map[string]int{}         // by name
	best := 1
	for _, path := range files {
		file, err := load.File(ctx, load.NewSource(path))
		if err != nil {
			return nil, err
		}
		for _, part := range file.Parts {
			if part.Recording != nil {
				recordsIt[path] = recordsIt[path] || slices.ContainsFunc(part.Recording.Modules, self.mayBe)
				continue
			}
			name := part.Profile.Name
			countsNames[path] = append(countsNames[path], name)
			likeness[name] = max(likeness[name], self.likenessTo(part.Profile.Program))
			best = max(best, likeness[name])
		}
	}
	// Counts go by their name, so that those of older builds come along with this one's.
	own := slices.DeleteFunc(slices.Clone(files), func(path string) bool {
		isBest := func(name string) bool { return likeness[name] == best }
		return !recordsIt[path] && !slices.ContainsFunc(countsNames[path], isBest)
	})
	switch {
	case len(own) > 0:
		return own, nil
	case len(likeness) > 1:
		problem := fmt.Sprintf("%s has the counts of %d modules, and none is %s", folder, len(likeness), program)
		return nil, &gather.MismatchError{Problem: problem, Profile: folder, Program: program, IsCounts: true}
	}
	return files, nil // the program may have been renamed, which only matching them can show
}

// An identity is what a profile may know a program by.
type identity struct {
	build   elfimage.Fingerprint
	buildID []byte
	paths   []string
}

func identify(program string, opts MatchOptions) (identity, error) {
	img, err := elfimage.Open(program)
	if err != nil {
		return identity{}, err
	}
	defer img.Close()
	id, _ := img.BuildID()
	given, _ := filepath.Abs(program)
	resolved, _ := filepath.EvalSymlinks(given)
	return identity{img.Fingerprint(), bytes.Clone(id), []string{given, resolved, opts.ProfiledBinary}}, nil
}

func (i identity) likenessTo(counted profile.Program) int {
	if counted.Build == i.build {
		return math.MaxInt
	}
	return i.likenessToName(counted.Name)
}

func (i identity) likenessToName(name string) (likeness int) {
	for _, path := range i.paths {
		likeness = max(likeness, modulename.Likeness(path, name))
	}
	return likeness
}

// mayBe is true of a module with no name too, as BOLT's formats have it.
func (i identity) mayBe(recorded *profile.Module) bool {
	hasID := len(i.buildID) > 0 && bytes.Equal(recorded.BuildID, i.buildID)
	return hasID || recorded.Path == "" || i.likenessToName(recorded.File()) > 0
}
