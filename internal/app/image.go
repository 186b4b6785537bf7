package app

import (
	"bytes"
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
	"github.com/temper-opt/temper/internal/base/realpath"
	"github.com/temper-opt/temper/internal/object/debugfile"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/run/container"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/run/output"
	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
)

// An unpacked is an image, with its root file system in a temporary folder.
type unpacked struct {
	*image.Image
	name   string
	root   *tree.Tree
	mounts []namespace.Bind
	user   string
	// emulator is the command that runs a foreign entry point. It may be empty.
	emulator []string
	// digest is the output's, once that has been written.
	digest string

	// loan is that of the version on stage, if it has one. oneUser says why a version that needed one had none.
	loan    *container.Loan
	oneUser error
}

// countsInImage is where the processes in an image see the counts of a training.
const countsInImage = "/.temper-counts"

// openImage finds what is wrong with the mounts and the output's name before it pulls or unpacks any layer.
func openImage(ctx context.Context, name string, c Container, scratch *launch.Scratch) (*unpacked, error) {
	mounts, err := parseMounts(c.Mounts)
	if err != nil {
		return nil, err
	}
	emulator, err := container.FindEmulator(c.Emulator)
	if err != nil {
		return nil, err
	}
	img, err := image.Open(ctx, name, c.Platform, scratch.Private())
	if err != nil {
		return nil, err
	}
	u := &unpacked{Image: img, name: name, mounts: mounts, user: c.User, emulator: emulator}
	if c.output != "" {
		if err := u.checkOutput(ctx, c.output); err != nil {
			return nil, err
		}
	}
	return u, u.unpack(ctx, scratch)
}

func (u *unpacked) unpack(ctx context.Context, scratch *launch.Scratch) error {
	dir, err := os.MkdirTemp(scratch.Private(), "image-")
	if err != nil {
		return err
	}
	rootDir := filepath.Join(dir, "root")
	if err := u.Unpack(ctx, rootDir); err != nil {
		return err
	}
	u.root, err = tree.ReadRoot(ctx, rootDir)
	return err
}

// checkExists fails for an image that cannot be found, so that no other is unpacked in vain. It takes any name.
func checkExists(ctx context.Context, name, platform string, scratch *launch.Scratch) error {
	if !IsImage(name) {
		return nil
	}
	return image.CheckExists(ctx, name, platform, scratch.Private())
}

// parseMounts reads items of the form HOST:INSIDE.
func parseMounts(items []string) (mounts []namespace.Bind, _ error) {
	for _, item := range items {
		at := strings.LastIndex(item, ":/")
		if at <= 0 {
			return nil, fmt.Errorf("the mount %q is not HOST:INSIDE, with an absolute path inside", item)
		}
		target := filepath.Clean(item[at+1:])
		if strings.Contains(target, ":") {
			return nil, fmt.Errorf("the mount %q is not HOST:INSIDE; a mount takes no options", item)
		}
		if target == "/" {
			return nil, fmt.Errorf("the mount %q would hide the whole image", item)
		}
		source, err := realpath.Of(item[:at])
		if err != nil {
			return nil, fmt.Errorf("cannot mount %s: %w", item, err)
		}
		mounts = append(mounts, namespace.Bind{Source: source, Target: target})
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
	if !ok || !isOwn && u.isMountedOver(file.Path) {
		return refusedSighting(file.Path, errNotInImage)
	}
	return sighting{module: m}
}

func (u *unpacked) isMountedOver(path string) bool {
	return slices.ContainsFunc(u.mounts, func(m namespace.Bind) bool {
		target := container.Resolve(u.root.Dir(), m.Target)
		return path == target || strings.HasPrefix(path, target+"/")
	})
}

func hasInode(path string, inode uint64) bool {
	var info syscall.Stat_t
	return syscall.Lstat(path, &info) == nil && info.Ino == inode
}

func (u *unpacked) locator(m module) debugfile.Locator {
	return debugfile.Locator{Root: u.root.Dir(), Path: m.names[0]}
}

// placeDebugFile takes no old file's place, since the lower layers would keep that all the same.
func (*unpacked) placeDebugFile(module, *pipeline.DebugSource, func(string) bool) debugPlace {
	return debugPlace{}
}

// startOfLinks keeps a path relative, so that it also leads to the file in an unpacked image.
func (*unpacked) startOfLinks(m module, _ *pipeline.DebugSource) string {
	return filepath.Dir(m.names[0])
}

func (*unpacked) place(scratch *launch.Scratch) (string, error) {
	return filepath.Join(scratch.Private(), "root"), namespace.Available()
}

func (u *unpacked) version(ctx context.Context, s *stage, replaced []replacement) (*version, error) {
	spec := u.specOn(s)
	needsLoan, err := container.NeedsLoan(u.root.Dir(), spec.User)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", u.name, err)
	}
	v, err := s.copyTree(ctx, u.root, byFirstName(replaced, "/"))
	if err != nil {
		return nil, err
	}
	commands := filepath.Join(s.scratch.Private(), "image")
	v.scene.Program = filepath.Join(commands, "run")
	v.unused = fmt.Errorf("no command ran %s; write {} where its entry point belongs", u.name)
	v.enter = func() error {
		if err := cmp.Or(os.RemoveAll(commands), os.Mkdir(commands, 0o700)); err != nil {
			return err
		}
		if needsLoan && u.oneUser == nil {
			u.loan, u.oneUser = container.Lend(spec, u.owners())
		}
		return container.WriteCommand(v.scene.Program, u.loan.AddTo(spec))
	}
	v.leave = u.endLoan
	return v, nil
}

func (u *unpacked) specOn(s *stage) container.Spec {
	config := u.Config()
	spec := container.Spec{
		Root:       s.place,
		Entrypoint: config.Entrypoint,
		Cmd:        config.Cmd,
		Env:        config.Env,
		WorkingDir: config.WorkingDir,
		User:       cmp.Or(u.user, config.User),
		Mounts:     slices.Clone(u.mounts),
		Emulator:   u.emulator,
	}
	if s.counts != nil {
		spec.Mounts = append(spec.Mounts, namespace.Bind{Source: s.counts.Path, Target: countsInImage})
		spec.PassEnv = []string{hook.PathVariable}
	}
	return spec
}

// owners lists the files that are not root's.
func (u *unpacked) owners() (owners []namespace.Owner) {
	for path, owner := range u.Owners() {
		if path != "/" && owner != (image.Owner{}) {
			owners = append(owners, namespace.Owner{Path: path[1:], UID: owner.UID, GID: owner.GID})
		}
	}
	return owners
}

func (u *unpacked) endLoan() error {
	loan := u.loan
	u.loan = nil
	if loan == nil {
		return nil
	}
	if err := loan.End(); err != nil {
		return fmt.Errorf("cannot take back the files of the users in %s: %w", u.name, err)
	}
	return nil
}

// afterCommands ends a job that ran commands on applications, and returns its error with any likely cause.
func afterCommands(err error, applications ...application) error {
	for _, a := range applications {
		u, isImage := a.(*unpacked)
		if !isImage {
			continue
		}
		loanErr := u.endLoan()
		err = cmp.Or(err, loanErr)
		commandFailed := is[*pipeline.TrainingError](err) || is[*workload.StepError](err)
		if commandFailed && u.oneUser != nil && !is[*OneUserError](err) && !is[*SecondRunError](err) {
			err = &OneUserError{Err: err, Cause: u.oneUser}
		}
	}
	return explainForeign(err, applications[0])
}

// OneUserError says that a command failed in an image that starts as root, and that had no other user.
type OneUserError struct{ Err, Cause error }

func (e *OneUserError) Error() string {
	return fmt.Sprintf("%v; the image ran with root as its only user (%v), so chown and su fail in it", e.Err, e.Cause)
}

func (e *OneUserError) Unwrap() error { return e.Err }

func (u *unpacked) checkOutput(ctx context.Context, name string) error {
	if !image.IsName(name) {
		return fmt.Errorf("the output of an image is an image, such as oci:DIR:TAG, and %q names none", name)
	}
	return u.CheckDestination(ctx, name)
}

// writtenImage returns nothing unless an image has been written.
func writtenImage(a application) (digest, platform string) {
	if u, isImage := a.(*unpacked); isImage && u.digest != "" {
		return u.digest, u.Platform()
	}
	return "", ""
}

func (u *unpacked) addOutput(ctx context.Context, _ *output.Set, name string) (writer, error) {
	if err := u.checkOutput(ctx, name); err != nil {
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
		layer.Add = map[string]image.Addition{}
		for _, f := range c.debugFiles {
			layer.Add[f.paths[0]] = image.Addition{Content: f.content, Source: f.source.Path}
		}
		digest, err := u.Write(ctx, name, layer)
		u.digest = digest
		return u.Warnings(), err
	}, nil
}

// differences returns the modules that an output's further layers replace, and fails if those change anything else.
func (u *unpacked) differences(out *unpacked) (differences []tree.Difference, _ error) {
	if err := u.CheckDerived(out.Image, out.debugFilesOf(u.ReplacedIn(out.Image))...); err != nil {
		return nil, err
	}
	for _, path := range u.ReplacedIn(out.Image) {
		before, wasModule := u.moduleAt(path)
		after, isModule := out.moduleAt(path)
		if !wasModule {
			return nil, fmt.Errorf("it replaces %q, which is no program or library", path)
		}
		if !isModule {
			return nil, fmt.Errorf("%q is no longer a program or library", path)
		}
		isKnown := func(d tree.Difference) bool { return d.Original == before.file && d.Output == after.file }
		if !slices.ContainsFunc(differences, isKnown) {
			differences = append(differences, tree.Difference{Name: path, Original: before.file, Output: after.file})
		}
	}
	return differences, nil
}

// debugFilesOf returns the paths of the debug files that Temper has added for some modules.
func (u *unpacked) debugFilesOf(modules []string) (paths []string) {
	root := debugfile.Locator{Root: u.root.Dir()}
	for _, path := range modules {
		m, _ := u.moduleAt(path)
		_, id := debugfile.Inspect(m.file)
		if id == nil {
			continue
		}
		file, _ := root.Resolve(filepath.Join(debugfile.SystemTree, debugfile.PathByBuildID(id)))
		if kind, described := debugfile.Inspect(file); kind == debugfile.Own && bytes.Equal(described, id) {
			paths = append(paths, strings.TrimPrefix(file, root.Root))
		}
	}
	return paths
}

// checkUnchanged has nothing to check, since the image's files were unpacked for us alone.
func (*unpacked) checkUnchanged() error { return nil }
