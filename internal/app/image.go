package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/temper-opt/temper/internal/app/image"
	"github.com/temper-opt/temper/internal/app/tree"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/run/container"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/run/output"
	"github.com/temper-opt/temper/internal/run/record"
)

// An unpacked is an image, with its root file system in a temporary folder.
type unpacked struct {
	*image.Image
	name   string
	root   *tree.Tree
	mounts []namespace.Bind
	user   string
}

// countsInImage is where the processes in an image see the counts of a training.
const countsInImage = "/.temper-counts"

func openImage(ctx context.Context, name string, c Container, scratch *launch.Scratch) (*unpacked, error) {
	mounts, err := parseMounts(c.Mounts)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch.Private(), "image-")
	if err != nil {
		return nil, err
	}
	img, err := image.Open(ctx, name, dir)
	if err != nil {
		return nil, err
	}
	rootDir := filepath.Join(dir, "root")
	if err := img.Unpack(ctx, rootDir); err != nil {
		return nil, err
	}
	root, err := tree.ReadRoot(ctx, rootDir)
	return &unpacked{img, name, root, mounts, c.User}, err
}

// parseMounts reads items of the form HOST:INSIDE.
func parseMounts(items []string) (mounts []namespace.Bind, _ error) {
	for _, item := range items {
		at := strings.LastIndex(item, ":/")
		if at <= 0 {
			return nil, fmt.Errorf("the mount %q is not HOST:INSIDE, with an absolute path inside", item)
		}
		source, err := realPath(item[:at])
		if err != nil {
			return nil, fmt.Errorf("cannot mount %s: %w", item, err)
		}
		mounts = append(mounts, namespace.Bind{Source: source, Target: item[at+1:]})
	}
	return mounts, nil
}

func (u *unpacked) modules() (all []module) {
	for _, m := range u.root.Modules() {
		all = append(all, moduleInImage(m))
	}
	return all
}

func moduleInImage(m tree.Module) module {
	var names []string
	for _, name := range m.Names {
		names = append(names, "/"+name)
	}
	return module{names: names, path: names[0], file: m.File}
}

func (u *unpacked) moduleAt(path string) (module, bool) {
	m, ok := u.root.ModuleAt(strings.TrimPrefix(path, "/"))
	if !ok {
		return module{}, false
	}
	return moduleInImage(m), true
}

// locate tells the image's files by their inodes from the host's, which may have the same paths.
func (u *unpacked) locate(file record.CensusFile, s *stage) sighting {
	isOwn := hasInode(filepath.Join(s.place, file.Path), file.Inode)
	if !isOwn && hasInode(file.Path, file.Inode) {
		return sighting{foreign: true}
	}
	m, ok := u.moduleAt(file.Path)
	if !ok {
		return refusedSighting(file.Path, errNotInImage)
	}
	return sighting{module: m}
}

func hasInode(path string, inode uint64) bool {
	var info syscall.Stat_t
	return syscall.Lstat(path, &info) == nil && info.Ino == inode
}

func (*unpacked) place(scratch *launch.Scratch) (string, error) {
	return filepath.Join(scratch.Private(), "root"), namespace.Available()
}

func (u *unpacked) version(ctx context.Context, s *stage, replaced []replacement) (*version, error) {
	v, err := s.copyTree(ctx, u.root, byFirstName(replaced, "/"))
	if err != nil {
		return nil, err
	}
	config := u.Config()
	spec := container.Spec{
		Root:       s.place,
		Entrypoint: config.Entrypoint,
		Cmd:        config.Cmd,
		Env:        config.Env,
		WorkingDir: config.WorkingDir,
		User:       cmp.Or(u.user, config.User),
		Mounts:     slices.Clone(u.mounts),
	}
	if s.counts != nil {
		spec.Mounts = append(spec.Mounts, namespace.Bind{Source: s.counts.Path, Target: countsInImage})
		spec.PassEnv = []string{hook.PathVariable}
	}
	commands := filepath.Join(s.scratch.Private(), "image")
	v.scene.Program = filepath.Join(commands, "run")
	v.unused = fmt.Errorf("no command ran %s; write {} where its entry point belongs", u.name)
	v.enter = func() error {
		if err := cmp.Or(os.RemoveAll(commands), os.Mkdir(commands, 0o700)); err != nil {
			return err
		}
		return container.WriteCommand(v.scene.Program, spec)
	}
	return v, nil
}

func (u *unpacked) addOutput(ctx context.Context, _ *output.Set, name string) (writer, error) {
	if !image.IsName(name) {
		return nil, fmt.Errorf("the output of an image is an image, such as oci:DIR:TAG, and %q names none", name)
	}
	if err := u.CheckDestination(ctx, name); err != nil {
		return nil, err
	}
	return func(ctx context.Context, c changes) ([]string, error) {
		layer := image.Layer{Replace: map[string]string{}, Create: c.countsFiles, Comment: "Optimized by Temper"}
		if len(c.countsFiles) > 0 {
			layer.Comment = "Counting copies, by Temper"
		}
		for _, r := range c.replaced {
			for _, path := range r.names {
				layer.Replace[path] = r.content
			}
		}
		_, err := u.Write(ctx, name, layer)
		return u.Warnings(), err
	}, nil
}

// checkUnchanged has nothing to check, since the image's files were unpacked for us alone.
func (*unpacked) checkUnchanged() error { return nil }
