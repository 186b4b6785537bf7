package record

import (
	"cmp"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/profile/format/perfdata"
	"github.com/temper-opt/temper/internal/profile/modulename"
)

// Census says in which files a tree of processes spent its time in user space.
type Census struct {
	Samples uint64
	// Anonymous counts the samples in code with no file, as a JIT writes it. The vDSO is neither this nor a file.
	Anonymous uint64
	// Files has the most samples first, and ties by path. It includes those that were mapped as code but got no sample.
	Files []CensusFile
	// Traced says that the kernel refused perf events, so that the samples were taken with ptrace. They are then far
	// fewer, and there are none where ptrace is refused too.
	Traced bool
	// Lost counts the records that the kernel had to drop.
	Lost      uint64
	Unsampled []Unsampled
}

// CensusFile is a file that was mapped as code. A [Census] has one for each pair of a path and an inode.
type CensusFile struct {
	// Path is as the process saw it, which may have been in another mount namespace or under another root.
	Path    string
	Deleted bool
	Inode   uint64
	Samples uint64
	Offsets map[uint64]uint64 // samples by file offset
}

// Emulator returns the file of a known emulator that ran, or nil. The programs that it ran are not in the census.
func (c *Census) Emulator() *CensusFile {
	for i, f := range c.Files {
		if modulename.IsEmulator(f.Path) {
			return &c.Files[i]
		}
	}
	return nil
}

// Add adds another census to c, which may be zero. The two share no memory afterwards.
func (c *Census) Add(other *Census) {
	if other == nil {
		return
	}
	c.Samples += other.Samples
	c.Anonymous += other.Anonymous
	c.Lost += other.Lost
	c.Traced = c.Traced || other.Traced
	for _, u := range other.Unsampled {
		if !slices.Contains(c.Unsampled, u) {
			c.Unsampled = append(c.Unsampled, u)
		}
	}
	c.addFiles(other.Files)
}

func (c *Census) addFiles(files []CensusFile) {
	indexes := map[fileIdentity]int{}
	for i, f := range c.Files {
		indexes[fileIdentity{f.Path, f.Inode}] = i
	}
	for _, f := range files {
		i, known := indexes[fileIdentity{f.Path, f.Inode}]
		if !known {
			i = len(c.Files)
			indexes[fileIdentity{f.Path, f.Inode}] = i
			c.Files = append(c.Files, CensusFile{Path: f.Path, Inode: f.Inode})
		}
		c.Files[i].add(f)
	}
	slices.SortFunc(c.Files, func(a, b CensusFile) int {
		return cmp.Or(cmp.Compare(b.Samples, a.Samples), strings.Compare(a.Path, b.Path), cmp.Compare(a.Inode, b.Inode))
	})
}

func (f *CensusFile) add(other CensusFile) {
	f.Deleted = f.Deleted || other.Deleted
	f.Samples += other.Samples
	if f.Offsets == nil {
		f.Offsets = map[uint64]uint64{}
	}
	for offset, count := range other.Offsets {
		f.Offsets[offset] += count
	}
}

// takeFrom moves the samples that live has gathered to c.
func (c *Census) takeFrom(live *perfdata.Live) {
	regions, total := live.Take()
	c.Samples += total
	var files []CensusFile
	for _, r := range regions {
		var samples uint64
		for _, count := range r.Samples {
			samples += count
		}
		switch {
		case r.Path == supervisorCode:
			c.Samples -= samples
		case r.Kind == perfdata.WrittenRegion:
			c.Anonymous += samples
		case r.Kind == perfdata.FileRegion:
			offsets := make(map[uint64]uint64, len(r.Samples))
			for place, count := range r.Samples {
				offsets[uint64(place)] = count
			}
			files = append(files, CensusFile{r.Path, r.Deleted, r.Inode, samples, offsets})
		}
	}
	c.addFiles(files)
}
