package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/link"
)

// A CountsFolder holds the counts files of one training, for any number of modules.
//
// A server may drop its privileges, so anyone may write to a file who can read its random name in a counting copy.
type CountsFolder struct {
	Path string
	// Seen is the path by which the counting copies reach it. That is Path, unless they have another root.
	Seen string
}

// decoy is the folder in which the commands that are not under test count, such as a server's load.
const decoy = "unused"

// NewCountsFolder makes the folder in a temporary one.
func NewCountsFolder(temporary string) (*CountsFolder, error) {
	path := filepath.Join(temporary, "counts")
	for _, dir := range []string{path, filepath.Join(path, decoy)} {
		if err := cmp.Or(os.Mkdir(dir, 0o700), os.Chmod(dir, 0o711)); err != nil {
			return nil, err
		}
	}
	return &CountsFolder{path, path}, nil
}

func (f *CountsFolder) seenDecoy() string { return filepath.Join(f.Seen, decoy) }

// A Counter is where one module's counting copy counts.
type Counter struct {
	path     string
	unproved Unproved
}

// CountingCopy returns a verified counting copy of a module, which counts into a new file in the folder.
func (f *CountsFolder) CountingCopy(ctx context.Context, t *Target, progress Progress) ([]byte, *Counter, error) {
	name := rand.Text()
	ownDWARF := DebugPlan{Debug: link.Debug{Program: t.Locator}} // nobody would get to see a debug file
	counting, err := countingCopy(ctx, t, hook.Destination{Path: filepath.Join(f.Seen, name)}, ownDWARF, progress)
	if err != nil {
		return nil, nil, err
	}
	counter := &Counter{filepath.Join(f.Path, name), counting.Unproved}
	if err := writeForAll(counter.path, counting.Counters.Empty()); err != nil {
		return nil, nil, err
	}
	return counting.File, counter, writeForAll(filepath.Join(f.Path, decoy, name), nil)
}

func writeForAll(path string, content []byte) error {
	const everyone fs.FileMode = 0o666
	return cmp.Or(os.WriteFile(path, content, 0o600), os.Chmod(path, everyone))
}

// Executed returns how many instructions were counted.
func (c *Counter) Executed(ctx context.Context) (float64, error) {
	counts, err := load.File(ctx, load.NewSource(c.path))
	if err != nil {
		return 0, err
	}
	return counts.Parts[0].Profile.Executed(), nil
}

// Read returns what was counted, or nil if no counted function ran. Counters cannot show what runs outside the copies,
// so it also takes the counting copy and the samples that fell in it, by file offset.
func (c *Counter) Read(ctx context.Context, m *Module, copyFile []byte, samples map[uint64]uint64) (*Training, error) {
	divided, err := oldcode.DivideTraining(m.Image, copyFile, placesOf(samples))
	if err != nil {
		return nil, err
	}
	counts, err := load.File(ctx, load.NewSource(c.path))
	if err != nil || len(counts.Parts[0].Profile.Functions) == 0 {
		return nil, err
	}
	return &Training{Counts: counts, Samples: divided, Unproved: c.unproved}, nil
}

func placesOf(samples map[uint64]uint64) map[profile.Place]uint64 {
	places := map[profile.Place]uint64{}
	for offset, n := range samples {
		places[profile.Place(offset)] = n
	}
	return places
}

// AddSamples adds samples of the module itself, by offset in its file. They have as much say as any counts.
func (t *Training) AddSamples(m *Module, file string, samples map[uint64]uint64) {
	id, _ := m.Image.BuildID()
	seen := profile.NewModule(file, id, profile.FileOffsets)
	seen.Samples = placesOf(samples)
	recording := &profile.Recording{Modules: []*profile.Module{seen}}
	for _, n := range samples {
		recording.Samples += n
	}
	if t.Counts == nil {
		t.Counts = &profile.File{}
	}
	t.Counts.Parts = append(t.Counts.Parts, profile.Part{Weight: 1, Recording: recording})
}
