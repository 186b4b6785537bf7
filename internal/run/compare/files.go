package compare

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
)

// A pattern may match a user's input, so no file is ever deleted to make way for a turn. A file counts as the turn's
// own if its stamp has changed meanwhile.

// A listing has the files that match, by their names as the commands know them.
type listing map[string]listed

type listed struct {
	path     string
	patterns []string // that match it
	stamp    stamp
	isLink   bool
}

// A stamp changes with every write. No program can set the time of the last change.
type stamp struct {
	device, inode uint64
	size          int64
	changed       syscall.Timespec
}

// A content is the digest of a file, or zero for one that was removed.
type content [sha256.Size]byte

func checkPatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := filepath.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%q is not a valid pattern of output files", pattern)
		}
	}
	return nil
}

// listFiles returns the files that match a pattern, or lie in a folder that does, and the patterns that match none.
func listFiles(scene launch.Scene, dir string, patterns []string) (_ listing, unmatched []string, _ error) {
	files := listing{}
	for _, pattern := range patterns {
		base, shown, rest, err := anchor(scene, dir, pattern)
		if err != nil {
			return nil, nil, err
		}
		matches, err := filepath.Glob(escape(base) + rest)
		if err != nil {
			return nil, nil, fmt.Errorf("%q: %w", pattern, err)
		}
		found := listing{}
		for _, path := range matches {
			name := shown + strings.TrimPrefix(path, base)
			if err := found.add(path, filepath.Clean(name), os.Stat); err != nil {
				return nil, nil, err
			}
		}
		if len(found) == 0 {
			unmatched = append(unmatched, pattern)
		}
		for name, file := range found {
			file.patterns = slices.Concat(files[name].patterns, []string{pattern})
			files[name] = file
		}
	}
	return files, unmatched, nil
}

// anchor splits a pattern into its plain start, as the commands write it and as we find it, and the rest.
func anchor(scene launch.Scene, dir, pattern string) (base, shown, rest string, err error) {
	if rest, ok := strings.CutPrefix(pattern, "{}"); ok && scene.Program != "" {
		return cmp.Or(scene.Root, scene.Program), "{}", rest, nil
	}
	plain := len(pattern)
	if special := strings.IndexAny(pattern, `*?[\`); special >= 0 {
		plain = strings.LastIndexByte(pattern[:special], '/') + 1
	}
	shown, rest = pattern[:plain], pattern[plain:]
	base = shown
	if !filepath.IsAbs(base) {
		dir, err = filepath.Abs(cmp.Or(dir, scene.Dir))
		if err != nil {
			return "", "", "", err
		}
		base = dir + "/" + base
	}
	base = asCommandsSee(scene, base)
	if rest != "" {
		base = strings.TrimSuffix(base, "/") + "/"
	}
	return base, shown, rest, nil
}

// asCommandsSee returns where we find what the commands find at path, since they may have a copy bound over it.
func asCommandsSee(scene launch.Scene, path string) string {
	path = resolve(path)
	for _, bind := range scene.Binds {
		if inside, ok := strings.CutPrefix(path+"/", bind.Target+"/"); ok {
			return filepath.Join(bind.Source, inside)
		}
	}
	return path
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if parent == "" {
		return path
	}
	return filepath.Join(resolve(parent), name)
}

func escape(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(path)
}

// add leaves out sockets, pipes and devices. Links inside a folder are not followed.
func (l listing) add(path, name string, stat func(string) (fs.FileInfo, error)) error {
	info, err := stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if isLink := info.Mode()&fs.ModeSymlink != 0; isLink || info.Mode().IsRegular() {
		s := info.Sys().(*syscall.Stat_t)
		l[name] = listed{path: path, stamp: stamp{s.Dev, s.Ino, s.Size, s.Ctim}, isLink: isLink}
	}
	if !info.IsDir() {
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		err = cmp.Or(err, l.add(filepath.Join(path, entry.Name()), filepath.Join(name, entry.Name()), os.Lstat))
	}
	return err
}

// awaitNewStamps returns when the file system's clock, which is coarse, has moved on from every stamp.
func (l listing) awaitNewStamps() {
	for _, file := range l {
		step := 20 * time.Millisecond
		if file.stamp.changed.Nsec == 0 {
			step = time.Second
		}
		if age := time.Since(time.Unix(file.stamp.changed.Unix())); age >= 0 {
			time.Sleep(step - age)
		}
	}
}

// changesSince returns the files that have been written or removed.
func (l listing) changesSince(ctx context.Context, before listing) (map[string]content, error) {
	changes := map[string]content{}
	for name := range before {
		if _, remains := l[name]; !remains {
			changes[name] = content{}
		}
	}
	for name, file := range l {
		if file.stamp == before[name].stamp {
			continue
		}
		digest, err := file.digest()
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, err
		}
		changes[name] = digest
	}
	return changes, nil
}

func (f listed) digest() (content, error) {
	if f.isLink {
		target, err := os.Readlink(f.path)
		return sha256.Sum256([]byte("link to " + target)), err
	}
	file, err := os.Open(f.path)
	if err != nil {
		return content{}, err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return content(hash.Sum(nil)), err
}
