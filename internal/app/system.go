package app

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/app/tree"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/run/output"
	"github.com/temper-opt/temper/internal/run/record"
)

// The system is the files that are installed. Its modules become known as they are asked for.
type system struct {
	since time.Time
	known map[string]module
	found map[string]fs.FileInfo // each known file, as it was then
}

func newSystem() *system {
	return &system{since: time.Now(), known: map[string]module{}, found: map[string]fs.FileInfo{}}
}

func (*system) modules() []module { return nil }

func (s *system) moduleAt(path string) (module, bool) {
	file, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return module{}, false
	}
	if m, ok := s.known[file]; ok {
		return m, true
	}
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return module{}, false
	}
	m := module{names: twinsOf(file, info), path: file, file: file}
	for _, name := range m.names {
		s.known[name] = m
	}
	s.found[file] = info
	return m, true
}

// twinsOf returns a file with those in its folder that are the same, as hard links or as copies. Copies must also have
// the same owner and mode, since one stand-in serves them all.
func twinsOf(file string, info fs.FileInfo) []string {
	twins := []string{file}
	entries, _ := os.ReadDir(filepath.Dir(file)) // one that we may not list shows no twins
	for _, entry := range entries {
		path := filepath.Join(filepath.Dir(file), entry.Name())
		other, err := entry.Info()
		if err != nil || path == file || other.Size() != info.Size() || !haveSameAccess(info, other) {
			continue
		}
		if os.SameFile(info, other) || haveSameContent(file, path) {
			twins = append(twins, path)
		}
	}
	slices.Sort(twins)
	return twins
}

func haveSameAccess(a, b fs.FileInfo) bool {
	x, y := a.Sys().(*syscall.Stat_t), b.Sys().(*syscall.Stat_t)
	return x.Mode == y.Mode && x.Uid == y.Uid && x.Gid == y.Gid
}

func haveSameContent(a, b string) bool {
	sum := hashOf(a)
	return sum != nil && bytes.Equal(sum, hashOf(b))
}

// hashOf returns nil for a file that cannot be read.
func hashOf(path string) []byte {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // only read
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return nil
	}
	return hash.Sum(nil)
}

var errPrivileged = errors.New("has privileges, which a stand-in would not have")

func (s *system) locate(file record.CensusFile, _ *stage) sighting {
	info, err := os.Stat(file.Path)
	if err != nil || file.Deleted || changedAt(info).After(s.since) {
		return refusedSighting(file.Path, errMadeByCommands)
	}
	if hasPrivileges(file.Path, info) {
		return refusedSighting(file.Path, errPrivileged)
	}
	m, ok := s.moduleAt(file.Path)
	if !ok {
		return refusedSighting(file.Path, errors.New("is not a regular file"))
	}
	return sighting{module: m}
}

// changedAt gives a time that, unlike that of modification, no program can set.
func changedAt(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}

func hasPrivileges(path string, info fs.FileInfo) bool {
	_, err := unix.Getxattr(path, "security.capability", nil)
	return err == nil || info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0
}

func (*system) place(*launch.Scratch) (string, error) { return "", namespace.Available() }

// version writes each file anew, since a file's speed depends on how it was written.
func (*system) version(_ context.Context, s *stage, replaced []replacement) (*version, error) {
	v := &version{scene: launch.Scene{Installed: true}}
	v.unused = errors.New("no command ran any of the files that are replaced")
	dir, err := s.newFolder()
	if err != nil {
		return nil, err
	}
	for i, r := range replaced {
		standIn := filepath.Join(dir, fmt.Sprint(i))
		if err := copyProgram(standIn, r.content, r.file); err != nil {
			return nil, err
		}
		v.modules = append(v.modules, standIn)
		for _, name := range r.names {
			v.scene.Binds = append(v.scene.Binds, namespace.Bind{Source: standIn, Target: name})
		}
	}
	return v, nil
}

func copyProgram(to, from, original string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	return launch.WriteProgram(to, f, original)
}

func (*system) addOutput(_ context.Context, outputs *output.Set, name string) (writer, error) {
	out, err := outputs.AddFolder(name, nil, tree.SparseLoss)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, c changes) (warnings []string, _ error) {
		files := map[string]string{}
		for _, r := range c.replaced {
			for _, installed := range r.names {
				files[installed] = r.content
			}
		}
		err := out.Fill(func(dir string) (err error) {
			warnings, err = tree.WriteSparse(ctx, dir, files)
			return err
		})
		return warnings, err
	}, nil
}

func (s *system) checkUnchanged() error {
	for file, before := range s.found {
		now, err := os.Stat(file)
		if err != nil || !os.SameFile(before, now) || !changedAt(now).Equal(changedAt(before)) {
			return fmt.Errorf("%s changed while Temper worked on it", file)
		}
	}
	return nil
}
